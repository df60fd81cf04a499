/* Turns the result of a call into one of the monitor's outcomes, and an outcome into a result. */
#pragma once

#include "sandboxd/monitor/outcome.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/threads/thread.h"

/* For what a gate, a call_maker or a handler has returned. */
static inline struct outcome outcome_of_making(long result)
{
	return result == CALL_RESTART && thread_self()->signal_waits ? OUTCOME(RESTART) : returning(result);
}

/* The one place where a verdict ends the process. It gives the result of any other outcome. */
static inline long outcome_carry_out(struct outcome outcome)
{
	if (outcome.kind == OUTCOME_RESTART)
		return CALL_RESTART;
	if (outcome.kind != OUTCOME_RETURN)
		sandbox_kill();
	return outcome.value;
}
