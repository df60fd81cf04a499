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
#include "sandboxd/runtime/entry/certain_calls.h"
#include "sandboxd/runtime/entry/commands.h"
#include "sandboxd/runtime/guards/guards.h"
#include "sandboxd/runtime/process/exec.h"
#include "sandboxd/runtime/process/program_filter.h"
#include "sandboxd/runtime/report/capability_notice.h"
#include "sandboxd/runtime/report/landlock_notice.h"
#include "sandboxd/runtime/report/report.h"
#include "sandboxd/runtime/task/roots.h"
#include "sandboxd/runtime/task/task.h"
#include "sandboxd/runtime/threads/addon.h"
#include "sandboxd/runtime/threads/outcome.h"
#include "sandboxd/runtime/threads/program_memory.h"
#include "sandboxd/runtime/witness/witness.h"

#include <linux/futex.h>

FROZEN struct monitor runtime_monitor;

/* For the most frequent of the slow lane's calls, which often need none of its steps. */
enum shortcut {
	SHORTCUT_NONE,
	SHORTCUT_CLOSE,
	SHORTCUT_DELEGATION,
	SHORTCUT_EMPTY_PATH,
	SHORTCUT_COMMAND,
	SHORTCUT_FORWARD, /* only behind mvx, in the place of the fast lane */
};

static FROZEN uint8_t shortcuts[CALL_COUNT];
/* The same for a call that has passed mvx, which wants nearly all. */
static FROZEN uint8_t later_shortcuts[CALL_COUNT];

/*
 * For fcntl and then futex: a bit for each command, which is set if the call is only forwarded. The call's lane is the
 * slow one, and its `result` says where its bits end. By that a fast lane can test them itself.
 */
FROZEN uint32_t forwarded_commands[2 * COMMAND_COUNT / 32];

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

/* Whether nothing but the monitor and the call's maker has to see it. */
static bool is_unwatched(enum call_id call)
{
	return !addons_want(call) && !report_watches(call) && !guards_watches(call) && !is_delegated(call) &&
	       !narrow_watches(call);
}

/* The fast lane looks for the runtime's descriptors only in the first argument. */
static bool can_be_forwarded(enum call_id call)
{
	return is_unwatched(call) && !call_maker_of(call) && !call_rows[call].always_read &&
	       call_descriptor_arguments(call) <= 1;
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
	return (struct lane){verdict.action == ACTION_ALLOW && can_be_forwarded(call) ? LANE_FORWARD : LANE_SLOW, 0};
}

static bool is_always_allowed(enum call_id call)
{
	const struct plan *plan = policy_plan(sandbox.policy, call);

	return plan->settled && plan->verdict.action == ACTION_ALLOW && !addons_want(call);
}

static unsigned command_bit(enum call_id call, uint32_t command)
{
	return (call == CALL_futex ? COMMAND_COUNT : 0) + command;
}

static void choose_commands(enum call_id call, const uint16_t *frequent, size_t count)
{
	if (policy_plan(sandbox.policy, call)->settled || !can_be_forwarded(call))
		return;
	for (size_t i = 0; i < count; i++) {
		unsigned bit = command_bit(call, frequent[i]);

		forwarded_commands[bit / 32] |= (uint32_t)command_is_certain(call, frequent[i]) << bit % 32;
	}
	lanes[call_number(call)].result = (int32_t)command_bit(call, COMMAND_COUNT);
	shortcuts[call] = SHORTCUT_COMMAND;
}

static void choose_shortcuts(void)
{
	static const uint16_t of_fcntl[] = {F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_GETLK, F_SETLK, F_SETLKW};
	static const uint16_t of_futex[] = {FUTEX_WAIT_PRIVATE, FUTEX_WAKE_PRIVATE, FUTEX_WAIT_BITSET_PRIVATE,
	                                    FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME};
	static const uint16_t stats[] = {CALL_newfstatat, CALL_statx};

	choose_commands(CALL_fcntl, of_fcntl, COUNT(of_fcntl));
	choose_commands(CALL_futex, of_futex, COUNT(of_futex));
	for (size_t i = 0; i < COUNT(stats); i++)
		if (is_unwatched(stats[i]) && empty_path_is_certain(stats[i]))
			shortcuts[stats[i]] = SHORTCUT_EMPTY_PATH;
	if (call_maker_of(CALL_close) && is_always_allowed(CALL_close) && is_unwatched(CALL_close))
		shortcuts[CALL_close] = SHORTCUT_CLOSE;
	if (is_delegated(CALL_openat) && !policy_plan(sandbox.policy, CALL_openat)->settled &&
	    !addons_want(CALL_openat) && !guards_watches(CALL_openat))
		shortcuts[CALL_openat] = SHORTCUT_DELEGATION;
}

static void choose_lanes(void)
{
	for (unsigned number = 0; number < CALL_NUMBER_LIMIT; number++)
		lanes[number] = lane_for(call_from_number(number));
	choose_shortcuts();
}

static void choose_later_shortcuts(void)
{
	const struct addon *mvx = addons[ADDON_mvx];

	addons[ADDON_mvx] = NULL;
	choose_lanes();
	addons[ADDON_mvx] = mvx;
	for (unsigned call = 1; call < CALL_COUNT; call++) {
		later_shortcuts[call] = call_number(call) >= 0 && lanes[call_number(call)].kind == LANE_FORWARD
		                                ? SHORTCUT_FORWARD
		                                : shortcuts[call];
		shortcuts[call] = SHORTCUT_NONE;
	}
}

void dispatch_start(void)
{
	runtime_monitor = (struct monitor){
	        .policy = sandbox.policy,
	        .task = &runtime_task,
	        .audits = sandbox.settings->audit,
	        .logs = sandbox.settings->log != LOG_TO_NOWHERE || sandbox.settings->gives_hints ||
	                sandbox.policy->settings.reports_refusals,
	        .judge = witness_judge,
	        .record = report_verdict,
	        .make = make,
	        .make_instead = make_instead,
	        .execute = exec_program,
	        .scratch = exec_scratch,
	        .is_alone = task_is_alone,
	        .before_chroot = root_remember,
	        .make_room = limit_make_room,
	        .made = sandbox.settings->is_supervised ? NULL : notice_landlock_refusal,
	};
	FOR_EACH_ADDON (addon, record)
		runtime_monitor.record = addon->record;
	if (addons[ADDON_mvx])
		choose_later_shortcuts();
	choose_lanes();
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

/* The kernel gets the runtime's empty path, since another thread could fill the program's. */
static bool use_empty_path(struct call *call)
{
	char first;

	if (!(call->arguments[call->id == CALL_statx ? 2 : 3] & AT_EMPTY_PATH) || !call->arguments[1] ||
	    program_read(&first, call->arguments[1], 1) < 0 || first)
		return false;
	call->arguments[1] = (uintptr_t) "";
	return true;
}

static bool is_forwarded_command(const struct call *call)
{
	uint32_t command = (uint32_t)call->arguments[1];
	unsigned bit = command_bit(call->id, command);

	return command < COMMAND_COUNT && forwarded_commands[bit / 32] >> bit % 32 & 1;
}

static bool may_take_shortcut(const struct call *call)
{
	return !thread_self()->filters && !descriptor_is_kept((int)call->arguments[0]);
}

__attribute__((always_inline)) static inline bool takes_shortcut(enum shortcut shortcut, struct call *call,
                                                                 struct outcome *outcome)
{
	if (!shortcut || !may_take_shortcut(call))
		return false;
	if (shortcut == SHORTCUT_DELEGATION)
		*outcome = delegation_call(call);
	else if (shortcut == SHORTCUT_CLOSE)
		*outcome = outcome_of_making(make_close(call));
	else if (shortcut == SHORTCUT_COMMAND ? is_forwarded_command(call) : use_empty_path(call))
		*outcome = outcome_of_making(call_forward(call));
	else
		return false;
	return true;
}

bool dispatch_would_forward(const struct call *call)
{
	return later_shortcuts[call->id] == SHORTCUT_FORWARD && may_take_shortcut(call);
}

struct outcome dispatch_after_mvx(struct call *call)
{
	enum shortcut shortcut = later_shortcuts[call->id];
	struct outcome outcome;

	return shortcut != SHORTCUT_FORWARD && takes_shortcut(shortcut, call, &outcome)
	               ? outcome
	               : dispatch_after(ADDON_mvx, call);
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

	if (!takes_shortcut(shortcuts[call.id], &call, &outcome)) {
		report_before(&call);
		outcome = dispatch_from(0, &call);
	}
	if (UNLIKELY(capability_may_be_missed(&call, outcome)))
		capability_notice(&call, outcome.value);
	temporaries_end();
	__atomic_store_n(&thread->uses_descriptor, false, __ATOMIC_RELEASE);
	if (outcome.kind == OUTCOME_RESTART)
		registers_restart(registers, &thread->lane);
	else
		registers_set_result(registers, outcome_carry_out(outcome));
}
