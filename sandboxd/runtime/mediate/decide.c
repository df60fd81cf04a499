#include "sandboxd/runtime/handlers/handlers.h"
#include "sandboxd/runtime/judge.h"
#include "sandboxd/runtime/mediate/parts.h"
#include "sandboxd/runtime/report/report.h"
#include "sandboxd/runtime/sandbox.h"

bool decide(const struct call *call, const struct plan *plan, const struct request *request, long *result)
{
	if (!plan)
		return true;

	struct verdict verdict = plan->settled ? plan->verdict : judge(call, request);

	if (verdict.action == ACTION_HANDLER) {
		*result = CALL_HANDLE;
		return false;
	}
	if (report_wants(verdict.action))
		report_verdict(call, request, verdict);
	if (report_spares(verdict))
		return true;
	if (verdict.action == ACTION_DENY)
		sandbox_kill();
	*result = verdict.result;
	return verdict_permits(verdict);
}

bool permits_quietly(const struct call *call, const struct request *request)
{
	struct verdict verdict = judge(call, request);

	return verdict_permits(verdict) && !report_wants(verdict.action);
}

/* Fault injection would count it twice, and a supervisor must see the call itself. */
bool may_judge_twice(const struct call *call)
{
	return !sandbox.policy->counter_count && !call->supervised;
}
