#include "sandboxd/runtime/entry/dispatch.h"

#include "base_arch.h"
#include "policy/core/eval/image.h"
#include "policy/core/tables/rows.h"
#include "sandboxd/runtime/channel/narrow.h"
#include "sandboxd/runtime/channel/testimony.h"
#include "sandboxd/runtime/delegation/delegation.h"
#include "sandboxd/runtime/descriptors/forward.h"
#include "sandboxd/runtime/descriptors/kept.h"
#include "sandboxd/runtime/descriptors/nofile_limit.h"
#include "sandboxd/runtime/descriptors/temporary.h"
#include "sandboxd/runtime/entry/call_makers.h"
#include "sandboxd/runtime/guards/guards.h"
#include "sandboxd/runtime/process/exec.h"
#include "sandboxd/runtime/process/program_filter.h"
#include "sandboxd/runtime/report/landlock_notice.h"
#include "sandboxd/runtime/report/report.h"
#include "sandboxd/runtime/task/last_directory.h"
#include "sandboxd/runtime/task/roots.h"
#include "sandboxd/runtime/task/task.h"
#include "sandboxd/runtime/threads/addon.h"
#include "sandboxd/runtime/threads/outcome.h"
#include "sandboxd/runtime/witness/witness.h"

FROZEN struct monitor runtime_monitor;
static FROZEN bool shortcuts[CALL_COUNT];

static long make_permitted(struct call *call)
{
	return call->is_delegated ? delegation_make(call, call_perform) : call_perform(call);
}

static struct outcome make(struct call *call)
{
	FOR_EACH_ADDON (addon, make)
		if (addon->wants(call->id))
			return outcome_of_making(addon->make(call, make_permitted));
	return outcome_of_making(make_permitted(call));
}

static struct outcome make_instead(const struct call *call, long number, const uint64_t arguments[CALL_ARGUMENTS])
{
	return outcome_of_making(call_substitute(call, number, arguments));
}

static bool is_silent(const struct plan *plan)
{
	return plan->settled && !monitor_records(&runtime_monitor, plan->verdict.action);
}

static struct lane lane_for(enum call_id call)
{
	const struct plan *plan = policy_plan(sandbox.policy, call);
	struct verdict verdict = plan->verdict;

	if (!is_silent(plan) || call == CALL_UNKNOWN || addons_want(call) || report_watches(call))
		return (struct lane){LANE_SLOW, 0};
	if ((verdict.action == ACTION_ERRNO || verdict.action == ACTION_RETURN) &&
	    verdict.result == (int32_t)verdict.result)
		return (struct lane){LANE_CONSTANT, (int32_t)verdict.result};
	/* The fast lane looks for the runtime's descriptors only in the first argument. */
	if (verdict.action == ACTION_ALLOW && !call_maker_of(call) && !call_rows[call].always_read &&
	    !guards_watches(call) && !is_delegated(call) && !narrow_watches(call) &&
	    call_descriptor_arguments(call) <= 1)
		return (struct lane){LANE_FORWARD, 0};
	return (struct lane){LANE_SLOW, 0};
}

static bool is_always_allowed(enum call_id call)
{
	const struct plan *plan = policy_plan(sandbox.policy, call);

	return plan->settled && plan->verdict.action == ACTION_ALLOW && !addons_want(call);
}

void dispatch_start(void)
{
	runtime_monitor = (struct monitor){
	        .policy = sandbox.policy,
	        .task = &runtime_task,
	        .audits = sandbox.settings->audit,
	        .logs = sandbox.settings->log != LOG_TO_NOWHERE || sandbox.settings->gives_hints,
	        .judge = witness_judge,
	        .record = report_verdict,
	        .make = make,
	        .make_instead = make_instead,
	        .execute = exec_program,
	        .scratch = exec_scratch,
	        .is_alone = task_is_alone,
	        .name_start = last_directory_name,
	        .before_chroot = root_remember,
	        .make_room = limit_make_room,
	        .made = sandbox.settings->is_supervised ? NULL : notice_landlock_refusal,
	};
	FOR_EACH_ADDON (addon, record)
		runtime_monitor.record = addon->record;
	for (unsigned number = 0; number < CALL_NUMBER_LIMIT; number++)
		lanes[number] = lane_for(call_from_number(number));
	shortcuts[CALL_close] = sandbox.settings->is_supervised && is_always_allowed(CALL_close);
	shortcuts[CALL_openat] = is_delegated(CALL_openat) && !policy_plan(sandbox.policy, CALL_openat)->settled &&
	                         !addons_want(CALL_openat) && !guards_watches(CALL_openat);
}

bool dispatch_is_plain(enum call_id call)
{
	return is_always_allowed(call) && !program_filter_has_objection(call);
}

static struct outcome monitor_and_narrow(struct call *call)
{
	struct testimony *said = testimony();
	const struct plan *plan = policy_plan(sandbox.policy, call->id);
	struct outcome outcome = monitor_call(call);

	/* A rule may have faked the success. In doubt it was real. */
	if (outcome_returns(outcome, 0) && (plan->settled || !said || action_permits(said->verdict.action)))
		narrow_after(call);
	return outcome;
}

static struct outcome to_monitor(struct call *call)
{
	const struct plan *plan = policy_plan(sandbox.policy, call->id);
	long result;

	/* As in the fast lane, a call that its number alone refuses skips the program's filters and the guards. */
	if (plan->settled && !action_permits(plan->verdict.action) && !monitor_spares(&runtime_monitor, plan->verdict))
		return monitor_call(call);
	if (thread_self()->filters && !program_filter_passes(call, &result))
		return outcome_of_making(result);
	if (guards_watches(call->id))
		guards_check_stack(call);
	descriptors_hide(call);
	if (is_delegated(call->id))
		return delegation_call(call);
	if (UNLIKELY(narrow_watches(call->id)))
		return monitor_and_narrow(call);
	return call_spelling(call->id)->operation == OP_execve ? exec_without_signals(call) : monitor_call(call);
}

static struct outcome dispatch_from(unsigned id, struct call *call)
{
	for (; sandbox.settings->addons >> id; id++)
		if (addons[id] && addons[id]->around && addons[id]->wants(call->id))
			return addons[id]->around(call);
	return to_monitor(call);
}

struct outcome dispatch_after(enum addon_id addon, struct call *call)
{
	return dispatch_from(addon + 1, call);
}

static bool is_addons_entry(struct call *call)
{
	FOR_EACH_ADDON (addon, take_entry)
		if (addon->take_entry(call))
			return true;
	return false;
}

/* Under the full floor these are most of the slow lane's calls, and most of them need none of its steps. */
static bool takes_shortcut(struct call *call, struct outcome *outcome)
{
	const struct thread *thread = thread_self();

	if (!(shortcuts[call->id] && !thread->filters) || descriptor_is_kept((int)call->arguments[0]))
		return false;
	*outcome = call->id == CALL_close ? outcome_of_making(make_close(call)) : delegation_call(call);
	return true;
}

void dispatch(void)
{
	struct thread *thread = thread_self();
	struct registers *registers = &thread->registers;
	struct call call = {
	        .monitor = &runtime_monitor,
	        .number = registers_number(registers),
	        .site = registers_pc(registers) - CPU_CALL_SIZE,
	        .registers = registers,
	};

	if (call.number > 0 && call.number & CPU_FOREIGN_CALL_BIT)
		guards_other_abi(call.site);
	if (UNLIKELY(call.number >= CALL_NUMBER_LIMIT) && is_addons_entry(&call))
		return;
	call.id = call_from_number((uint64_t)call.number);
	registers_arguments(registers, call.arguments);
	thread->slow_calls++;

	struct outcome outcome;

	if (!takes_shortcut(&call, &outcome)) {
		report_before(&call);
		outcome = dispatch_from(0, &call);
	}
	temporaries_end();
	__atomic_store_n(&thread->uses_descriptor, false, __ATOMIC_RELEASE);
	if (outcome.kind == OUTCOME_RESTART)
		registers_restart(registers, &thread->lane);
	else
		registers_set_result(registers, outcome_carry_out(outcome));
}
