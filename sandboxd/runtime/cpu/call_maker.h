/*
 * The type of the functions that make a permitted call in the slow lane.
 *
 * The slow lane runs on the thread's runtime stack, without vector registers. A signal that arrives meanwhile waits
 * until the lane is left, so no code in it is ever re-entered by the same thread.
 */
#pragma once

#include "sandboxd/monitor/call.h"

/*
 * What a gate returns for a call that it did not make, because a signal is waiting. It is the kernel's ERESTARTNOINTR,
 * which no call returns. A call_maker releases what it holds and returns it too; outcome_of_making() turns it into an
 * outcome.
 */
#define CALL_RESTART (-513L)

/* Makes a permitted call, in whatever way the runtime needs, and returns its result. It never returns a verdict. */
typedef long call_maker(struct call *call);
