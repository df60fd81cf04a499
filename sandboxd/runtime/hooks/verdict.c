#include "sandboxd/runtime/hooks/points.h"
#include "sandboxd/runtime/judge.h"
#include "sandboxd/runtime/report/report.h"
#include "sandboxd/runtime/sandbox.h"

const char *hook_name(uint32_t hook)
{
	uint32_t place = image_hook(sandbox.policy, hook)->place;

	return place == HOOK_COUNTER ? "rdtsc" : policy_place(sandbox.policy, place).symbol;
}

struct verdict hook_judge(struct call *call, const struct hook_set *hooks, struct detox_call *invocation)
{
	uint32_t hook;
	struct verdict verdict = judge_hooks(call, hooks, &hook);

	invocation->call = call;
	if (verdict.action == ACTION_ALLOW)
		return verdict;
	call->hooked = hook_name(hook);
	call->is_counter = image_hook(sandbox.policy, hook)->place == HOOK_COUNTER;
	report_verdict(call, NULL, verdict);
	if (report_spares(verdict))
		verdict.action = ACTION_ALLOW;
	invocation->verdict = verdict;
	return verdict;
}
