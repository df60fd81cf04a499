/* Asks the evaluator, as the witness of a live call. */
#pragma once

#include "policy/eval/handlers.h"
#include "sandboxd/runtime/call.h"

/* Records nothing: follow it with report_verdict() once the verdict is final. */
struct verdict judge(const struct call *call, const struct request *request);
struct verdict judge_hooks(const struct call *call, const struct hook_set *hooks, uint32_t *hook);

static inline bool verdict_permits(struct verdict verdict)
{
	return verdict.action >= ACTION_LOG;
}
