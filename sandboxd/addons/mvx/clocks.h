/*
 * The clocks that need no system call: the vDSO and the CPU's cycle counter. The counter is shared by trapping it, but
 * the vDSO reads it too. So a leader whose program shows no use for the counter stops trapping it, and can then answer
 * from the vDSO.
 */
#pragma once

#include "sandboxd/addons/mvx/member.h"

/* For the add-on's `ready`. */
void clocks_start(void);
/* In the leader, for a call that the policy allows outright. False if it must be made after all. */
bool clocks_answer(struct member *member, const struct call *call, long *result);
/* True if the signal came from reading the counter, or from the vDSO's fallback. `member` may be NULL. */
bool clocks_take_signal(struct member *member, const siginfo_t *info, struct context *context);
