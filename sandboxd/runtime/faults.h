/*
 * The counts behind `chance`, `nth` and `after`.
 *
 * A process counts the calls that reach each such rule. A call's die is a hash of the seed, the process's place in the
 * family tree, the rule and the call's ordinal, so no other rule or process can disturb it.
 */
#pragma once

#include "policy/eval/image.h"
#include "sandboxd/runtime/call.h"

/* One for each process; a thread's is NULL if no rule counts. An exec hands it on. */
struct counters {
	uint64_t users;
	uint64_t lineage, children;
	uint64_t calls[COUNTER_LIMIT];
};

/* 0 or -ENOMEM. */
MUST_CHECK int faults_start(void);
/* Takes over the counters from before an exec. */
void faults_resume(const void *counters);

/* Has `perform` take the call to its result. However often it is judged or restarted, it has one turn at each rule. */
long faults_around(struct call *call, call_handler *perform);
struct turn faults_turn(struct witness *witness, uint32_t counter);
/* Before judging what is no system call, and is judged once. */
void faults_forget_turns(void);

/* The ordinal of the call at hand, if this is a counting rule's verdict; or 0. */
uint64_t faults_ordinal(struct verdict verdict);

/* The lineage of the running process's next child. */
uint64_t faults_next_lineage(void);
/* For a child that shares memory: its parent's counters if it is a thread. False if memory is short. */
MUST_CHECK bool faults_inherit(struct counters **counters, bool is_thread, uint64_t lineage);
/* In the child of a fork. */
void faults_restart(uint64_t lineage);
void faults_release(struct counters *counters);
