/* From a verdict to an outcome. */
#include "policy/core/eval/refusal.h"
#include "sandboxd/monitor/steps.h"

static bool is_logged(const struct monitor *monitor, enum action action)
{
	return action == ACTION_DENY || action == ACTION_LOG || (action != ACTION_ALLOW && monitor->logs);
}

bool monitor_records(const struct monitor *monitor, enum action action)
{
	return is_logged(monitor, action) || (monitor->audits && action != ACTION_ALLOW);
}

bool monitor_spares(const struct monitor *monitor, struct verdict verdict)
{
	return monitor->audits && verdict_is_refusal(verdict);
}

struct outcome monitor_enforce(const struct call *call, const struct request *request, struct verdict verdict)
{
	const struct monitor *monitor = call->monitor;
	bool is_spared = monitor_spares(monitor, verdict);

	if (verdict.action == ACTION_HANDLER)
		return OUTCOME(HANDLER);
	if (is_spared || is_logged(monitor, verdict.action))
		monitor->record(call, request, verdict);
	if (is_spared || action_permits(verdict.action))
		return OUTCOME(PERMIT);
	return verdict.action == ACTION_DENY ? OUTCOME(KILL) : returning(verdict.result);
}

static struct verdict verdict_on(const struct call *call, const struct plan *plan, const struct request *request)
{
	return plan->settled ? plan->verdict : call->monitor->judge(call, request);
}

struct outcome decide(const struct call *call, const struct plan *plan, const struct request *request)
{
	return plan ? monitor_enforce(call, request, verdict_on(call, plan, request)) : OUTCOME(PERMIT);
}

bool permits_quietly(const struct call *call, const struct plan *plan, const struct request *request)
{
	return !plan || verdict_on(call, plan, request).action == ACTION_ALLOW;
}

/* Fault injection would count it twice, and a listener must see the call itself. */
bool may_judge_twice(const struct call *call)
{
	return !call->monitor->policy->counter_count && !call->has_listener;
}
