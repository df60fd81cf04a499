#include "sandboxd/runtime/dispatch.h"

#include "base_arch.h"
#include "sandboxd/runtime/cpu.h"
#include "sandboxd/runtime/descriptors.h"
#include "sandboxd/runtime/exec.h"
#include "sandboxd/runtime/faults.h"
#include "sandboxd/runtime/guarding.h"
#include "sandboxd/runtime/handlers/handlers.h"
#include "sandboxd/runtime/hooks/hooks.h"
#include "sandboxd/runtime/judge.h"
#include "sandboxd/runtime/mediate/mediate.h"
#include "sandboxd/runtime/own_filter.h"
#include "sandboxd/runtime/perform.h"
#include "sandboxd/runtime/report/report.h"
#include "sandboxd/runtime/sandbox.h"
#include "sandboxd/runtime/spawn.h"
#include "sandboxd/runtime/thread.h"
#include "sandboxd/runtime/trace/trace.h"

FROZEN struct lane lanes[CALL_NUMBER_LIMIT];

static bool is_silent(const struct plan *plan)
{
	return plan->settled && !report_wants(plan->verdict.action);
}

static struct lane lane_for(enum call_id call)
{
	const struct plan *plan = policy_plan(sandbox.policy, call);
	struct verdict verdict = plan->verdict;

	if (!is_silent(plan) || call == CALL_UNKNOWN || trace_wants(call))
		return (struct lane){LANE_SLOW, 0};
	if ((verdict.action == ACTION_ERRNO || verdict.action == ACTION_RETURN) &&
	    verdict.result == (int32_t)verdict.result)
		return (struct lane){LANE_CONSTANT, (int32_t)verdict.result};
	/* The fast lane looks for our descriptors only in the first argument. */
	if (verdict.action == ACTION_ALLOW && !perform_handler(call) && !mediate_always(call) &&
	    !guarding_watches(call) && !report_watches(call) && call_descriptor_arguments(call) <= 1)
		return (struct lane){LANE_FORWARD, 0};
	return (struct lane){LANE_SLOW, 0};
}

void dispatch_start(void)
{
	for (unsigned number = 0; number < CALL_NUMBER_LIMIT; number++)
		lanes[number] = lane_for(call_from_number(number));
}

bool dispatch_forwards(uint32_t number)
{
	return number < CALL_NUMBER_LIMIT && lanes[number].kind == LANE_FORWARD;
}

bool dispatch_constant(uint32_t number, int64_t *result)
{
	if (number >= CALL_NUMBER_LIMIT || lanes[number].kind != LANE_CONSTANT || sandbox.settings->stats)
		return false;
	*result = lanes[number].result;
	return true;
}

bool dispatch_is_plain(enum call_id call)
{
	const struct plan *plan = policy_plan(sandbox.policy, call);

	return is_silent(plan) && plan->verdict.action == ACTION_ALLOW && !own_filter_has_objection(call) &&
	       !trace_wants(call);
}

static long decide(struct call *call)
{
	const struct plan *plan = policy_plan(sandbox.policy, call->id);
	long result;

	if (plan->settled && !verdict_permits(plan->verdict) && !report_spares(plan->verdict)) {
		if (report_wants(plan->verdict.action))
			report_verdict(call, NULL, plan->verdict);
		return plan->verdict.result;
	}
	if (thread_self()->filters && !own_filter_passes(call, &result))
		return result;
	if (guarding_watches(call->id))
		guarding_check_stack(call);
	descriptors_hide(call);
	if (call->id == CALL_execve || call->id == CALL_execveat)
		return handle_exec(call);

	struct clone_copy copy;

	if (call->id == CALL_clone3 && (result = spawn_copy_arguments(call, &copy)) < 0)
		return result;
	if (!plan->settled || mediate_always(call->id))
		return mediate(call, plan);
	if (report_wants(plan->verdict.action))
		report_verdict(call, NULL, plan->verdict);
	return call_perform(call);
}

static long decide_or_handle(struct call *call)
{
	const struct plan *plan = policy_plan(sandbox.policy, call->id);

	return plan->has_handler ? handlers_dispatch(call, plan, decide) : decide(call);
}

static long decide_counting(struct call *call)
{
	return sandbox.policy->counter_count ? faults_around(call, decide_or_handle) : decide_or_handle(call);
}

void dispatch(void)
{
	struct thread *thread = thread_self();
	struct registers *registers = &thread->registers;
	struct call call = {
	        .number = registers_number(registers),
	        .site = registers_pc(registers) - CPU_CALL_SIZE,
	        .registers = registers,
	};

	if (call.number > 0 && call.number & CPU_FOREIGN_CALL_BIT)
		guarding_other_abi(call.site);
	if (UNLIKELY(hooks_own_number(call.number)) && hooks_dispatch(&call))
		return;
	call.id = call_from_number((uint64_t)call.number);
	registers_arguments(registers, call.arguments);
	thread->slow_calls++;
	report_leaving(&call);

	long result = trace_wants(call.id) ? trace_call(&call, decide_counting) : decide_counting(&call);

	temporaries_end();
	__atomic_store_n(&thread->uses_descriptor, false, __ATOMIC_RELEASE);
	if (result == CALL_RESTART && thread->attention)
		registers_restart(registers, &thread->lane);
	else
		registers_set_result(registers, result);
}
