/*
 * What `detox learn` needs to know and an audit does not show: which capabilities the calls need, each process's
 * parent, and whether the program reloads on a signal.
 *
 * The kernel gives the evidence for a capability. A call is first made without those that may matter to it. If it
 * fails, they are given back one by one until it fares as it does natively. The program sees only that last result.
 */
#include "base/raw.h"
#include "policy/describe/capabilities.h"
#include "sandboxd/records/record.h"
#include "sandboxd/runtime/entry/dispatch.h"
#include "sandboxd/runtime/report/report.h"
#include "sandboxd/runtime/threads/addon.h"
#include "sandboxd/runtime/threads/program_memory.h"

#include <signal.h>

/*
 * Without the others, a call may succeed and do something else, as setuid() does; or a socket remembers what its maker
 * lacked. `learn` infers those from the call alone.
 */
#define TRIED                                                                                                          \
	(FILE_CAPABILITIES | CAPABILITY(CHOWN) | CAPABILITY(MKNOD) | CAPABILITY(KILL) | CAPABILITY(NET_BIND_SERVICE) | \
	 CAPABILITY(SYS_RESOURCE) | CAPABILITY(SYS_NICE) | CAPABILITY(IPC_LOCK) | CAPABILITY(SYS_CHROOT) |             \
	 CAPABILITY(SETPCAP) | CAPABILITY(SYS_TIME))

/* All that are tried lie in the first word. */
struct capability_sets {
	struct __user_cap_header_struct header;
	struct __user_cap_data_struct words[_LINUX_CAPABILITY_U32S_3];
};

static uint64_t *needed_by_call(void)
{
	return ADDON_STATE(thread_self(), learning, uint64_t);
}

static bool is_repeatable(enum call_id call)
{
	enum operation_id operation = call_spelling(call)->operation;

	return operation != OP_execve && operation != OP_sendmsg && operation != OP_sendto && operation != OP_mount;
}

static bool wants(enum call_id call)
{
	return capabilities_of_call(call) & TRIED && is_repeatable(call);
}

static void withhold(struct capability_sets sets, uint64_t capabilities)
{
	sets.words[0].effective &= ~(uint32_t)capabilities;
	RAW(capset, &sets.header, sets.words);
}

__attribute__((noinline)) static uint64_t next_to_try(const struct call *call, long result, uint64_t withheld)
{
	struct request request;

	if (result >= 0 || request_read(&request, call->monitor->task, call->id, call->arguments,
	                                NEED_PATHS | NEED_ADDRESS | NEED_STRUCTS))
		return 0;
	return capability_for_failure(&request, result, withheld);
}

static struct outcome attempt(const struct call *call, struct capability_sets sets, uint64_t withheld)
{
	struct call copy = *call;

	withhold(sets, withheld);
	return dispatch_after(ADDON_learning, &copy);
}

static bool has_failed(struct outcome outcome)
{
	return outcome.kind == OUTCOME_RETURN && outcome.value < 0;
}

static struct outcome try_without(const struct call *call, struct capability_sets sets, uint64_t withheld)
{
	struct outcome outcome = attempt(call, sets, withheld);
	uint64_t needed = 0;

	for (uint64_t next; has_failed(outcome) && (next = next_to_try(call, outcome.value, withheld));) {
		long failure = outcome.value;

		withheld &= ~next;
		outcome = attempt(call, sets, withheld);
		needed |= outcome_returns(outcome, failure) ? 0 : next;
	}
	/* A failure that no row explains may still be for want of one of the rest. */
	if (withheld && (outcome_returns(outcome, -EPERM) || outcome_returns(outcome, -EACCES))) {
		outcome = attempt(call, sets, 0);
		needed |= has_failed(outcome) ? 0 : withheld & CAPABILITY(FOWNER) ?: withheld;
	}
	withhold(sets, 0);
	*needed_by_call() = needed;
	if (needed)
		report_verdict(call, NULL, (struct verdict){.action = ACTION_LOG});
	*needed_by_call() = 0;
	return outcome;
}

static struct outcome around(struct call *call)
{
	struct capability_sets sets = {.header.version = _LINUX_CAPABILITY_VERSION_3};
	/* Such a signal succeeds if it reaches any member, and so would miss the others. */
	bool is_to_group = call->id == CALL_kill && (int)call->arguments[0] <= 0;
	uint64_t candidates = is_to_group ? 0 : capabilities_of_call(call->id) & TRIED;

	if (!candidates || RAW(capget, &sets.header, sets.words) < 0 || !(sets.words[0].effective & candidates))
		return dispatch_after(ADDON_learning, call);
	return try_without(call, sets, sets.words[0].effective & candidates);
}

static bool catches_reload(const struct call *call)
{
	int signal = (int)call->arguments[0];
	uintptr_t handler;

	return call->id == CALL_rt_sigaction && (signal == SIGHUP || signal == SIGUSR2) &&
	       program_read(&handler, call->arguments[1], sizeof handler) == 0 && handler > (uintptr_t)SIG_IGN;
}

static void annotate(struct record *record)
{
	record->observed.parent = (int)RAW(getppid);
	record->observed.catches_reload = catches_reload(record->call);
	record->observed.capabilities = *needed_by_call();
}

const struct addon learning_addon = {.wants = wants, .around = around, .annotate = annotate};
