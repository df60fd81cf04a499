/*
 * The kernel keeps a word of the program's for each descriptor in an epoll set and for each timer, and hands it back.
 * That is often a pointer. The kernel has the leader's, and a follower learns which of its own stands for each. It goes
 * on translating them if it takes over.
 */
#pragma once

#include "sandboxd/monitor/call.h"

#include <signal.h>

/* Where an entry has the leader's word. No call that gives one has so many arguments. */
#define USER_DATA_ARGUMENT 5

/* Whether the call gives the kernel such a word. */
bool user_data_of(const struct call *call, uint64_t *word);
void user_data_learn(uint64_t leaders, uint64_t own);
/* Once the program has the call's output, and the followers too. */
void user_data_translate(const struct call *call, long result);
void user_data_in_signal(siginfo_t *info);
