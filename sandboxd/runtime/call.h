/*
 * A call in the slow lane, and the ways to make it.
 *
 * The slow lane runs on the thread's own stack, without vector registers. A signal that arrives meanwhile waits until
 * the lane is left, so no code here is ever re-entered by its own thread.
 */
#pragma once

#include "policy/tables/calls.h"

/* A result that is never shown to the program: a signal is waiting, the call was not made, and it starts again after
 * the handler. Release what you hold and return it. */
#define CALL_RESTART (-513L)

struct detox_call;
struct registers;

struct call {
	enum call_id id;
	long number;
	uint64_t arguments[CALL_ARGUMENTS]; /* may be replaced by checked copies */
	uintptr_t site;                     /* the system call instruction */
	struct registers *registers;        /* the program's */
	const struct detox_call *handled;   /* the last handler that has let it through, or NULL */
	const char *hooked;                 /* if this is no system call: a function's name, or "rdtsc" */
	int *pin;                           /* the temporary descriptor that a call which may block is given */
	bool is_counter;
	bool cannot_block; /* so it is made even if a signal waits: under a fast timer one always might */
	bool supervised;   /* the program's own filter hands this call to a supervisor or a tracer */
};

/* The runtime's own way of making an allowed call. */
typedef long call_handler(struct call *call);

/* Makes an allowed call: the runtime's own handling if it has one, or else call_forward(). */
long call_perform(struct call *call);

/* Makes the call as it stands, through the gate that the program's own filter judges. It may block. */
long call_forward(const struct call *call);

/* Makes another call in its stead, through the runtime's gate. It may block; use RAW() for calls that cannot. */
long call_substitute(const struct call *call, long number, const uint64_t arguments[CALL_ARGUMENTS]);
#define SUBSTITUTE(call, name, ...) call_substitute(call, __NR_##name, (const uint64_t[CALL_ARGUMENTS]){__VA_ARGS__})
