/* Says which capability a permitted call has lacked, if detox has dropped it. Each is named once. */
#pragma once

#include "sandboxd/monitor/call.h"
#include "sandboxd/monitor/outcome.h"
#include "sandboxd/runtime/memory/sandbox.h"

#include <errno.h>

/* Whether the call must take the slow lane for this. A call on a file is too frequent to be sent there for it alone. */
static inline bool capability_notice_watches(enum call_id call)
{
	return sandbox.settings->call_marks[call] & CALL_MAY_MISS_CAPABILITY;
}

static inline bool capability_may_be_missed(const struct call *call, struct outcome outcome)
{
	return (outcome.value == -EPERM || outcome.value == -EACCES || outcome.value == -ENOMEM ||
	        call->id == CALL_socket) &&
	       outcome.kind == OUTCOME_RETURN && sandbox.settings->dropped_capabilities;
}

void capability_notice(const struct call *call, long result);
