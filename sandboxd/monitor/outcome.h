/* How a call ends. A number that a rule or the kernel chose is only ever a value, so none can pass for a kind. */
#pragma once

#include "base/common.h"

/* Zero is the strictest. */
enum outcome_kind {
	OUTCOME_KILL,    /* the process must end */
	OUTCOME_RETURN,  /* the call returns `value` */
	OUTCOME_RESTART, /* a signal waits, so the call was not made; it starts again after the signal's handler */
	OUTCOME_HANDLER, /* the verdict is a handler's, and the call was not made */

	/* These two pass between the steps of the monitor, and never come out of monitor_call(). */
	OUTCOME_PERMIT,  /* the call may be made */
	OUTCOME_RESOLVE, /* the call was not made, and its path must be resolved (again) */
};

struct outcome {
	enum outcome_kind kind;
	long value;
};

#define OUTCOME(name) ((struct outcome){.kind = OUTCOME_##name})

static inline struct outcome returning(long value)
{
	return (struct outcome){OUTCOME_RETURN, value};
}

static inline bool outcome_returns(struct outcome outcome, long value)
{
	return outcome.kind == OUTCOME_RETURN && outcome.value == value;
}
