/*
 * A call in the slow lane.
 *
 * The slow lane runs on the thread's own stack, without vector registers. A signal that arrives meanwhile waits until
 * the lane is left, so no code here is ever re-entered by its own thread.
 */
#pragma once

#include "sandboxd/monitor/call.h"

/*
 * What a gate returns for a call that it did not make, because a signal is waiting. It is the kernel's ERESTARTNOINTR,
 * which no call returns. Release what you hold and return it: outcome_of_making() turns it into an outcome.
 */
#define CALL_RESTART (-513L)

/* The runtime's way of making a permitted call. No verdict passes through one. */
typedef long call_maker(struct call *call);
