/* Judges a call of a hooked function, or a read of the counter, and enforces the verdict. */
#include "sandboxd/addons/hooks/hook_points.h"
#include "sandboxd/addons/injection/injection.h"
#include "sandboxd/runtime/entry/dispatch.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/report/report.h"
#include "sandboxd/runtime/threads/outcome.h"
#include "sandboxd/runtime/witness/witness.h"

const char *hook_name(uint32_t hook)
{
	uint32_t place = image_hook(sandbox.policy, hook)->place;

	return place == HOOK_CYCLE_COUNTER ? "rdtsc" : policy_place(sandbox.policy, place).symbol;
}

struct verdict hook_judge(struct call *call, const struct hook_set *hooks, struct detox_call *invocation)
{
	struct live_witness live;
	struct verdict verdict;
	uint32_t hook;

	if (addons[ADDON_injection])
		injection_forget_turns();
	/* This cannot refuse: an add-on refuses only a call that a handler has let through. */
	witness_of(call, NULL, &live, &verdict);
	verdict = policy_judge_hooks(sandbox.policy, hooks, &live.witness, &hook);

	invocation->call = call;
	if (verdict.action == ACTION_ALLOW)
		return verdict;
	call->hooked = hook_name(hook);
	call->is_cycle_counter = image_hook(sandbox.policy, hook)->place == HOOK_CYCLE_COUNTER;

	struct outcome outcome = monitor_enforce(call, NULL, verdict);

	if (outcome.kind == OUTCOME_HANDLER && runtime_monitor.logs)
		report_verdict(call, NULL, verdict);
	else if (outcome.kind == OUTCOME_PERMIT)
		verdict.action = ACTION_ALLOW;
	else if (outcome.kind != OUTCOME_HANDLER)
		verdict.result = outcome_carry_out(outcome);
	invocation->verdict = verdict;
	return verdict;
}
