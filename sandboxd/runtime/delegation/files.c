/*
 * A delegated call on a file goes first to the kernel, then to the supervisor, and only then to the monitor. Either of
 * the first two makes it only if its verdict is `allow`, so the monitor is needed for nothing but the other verdicts.
 */
#include "base/raw.h"
#include "policy/core/eval/image.h"
#include "policy/core/request/kernel_flags.h"
#include "policy/core/tables/rows.h"
#include "sandboxd/monitor/monitor.h"
#include "sandboxd/runtime/channel/testimony.h"
#include "sandboxd/runtime/delegation/ask.h"
#include "sandboxd/runtime/delegation/by_text.h"
#include "sandboxd/runtime/delegation/delegation.h"
#include "sandboxd/runtime/descriptors/forward.h"
#include "sandboxd/runtime/threads/outcome.h"
#include "sandboxd/runtime/threads/program_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>

static bool is_open(const struct call *call)
{
	return call->id == CALL_openat || call->id == CALL_open || call->id == CALL_creat;
}

static uint64_t open_flags(const struct call *call)
{
	return call->id == CALL_creat ? O_WRONLY | O_CREAT | O_TRUNC : call->arguments[call->id == CALL_openat ? 2 : 1];
}

/*
 * Landlock lets a pipe or a memfd be opened through its link in /proc, and /proc/self/exe is the runtime's memfd. Rules
 * also know these links by their spelling. So the monitor must see a path that ends like one.
 */
static bool may_name_link(const struct call *call)
{
	char path[PATH_MAX];
	long length = program_read_string(path, call->arguments[call->id == CALL_openat], sizeof path);

	/* An empty path can stand for a descriptor too. */
	if (length <= 0)
		return length == 0 && open_flags(call) & O_EMPTYPATH;

	char last = path[length - 1];

	if (last == 'e')
		return length >= 3 && strcmp(path + length - 3, "exe") == 0 && (length == 3 || path[length - 4] == '/');
	return (last == 'n' || last == 't' || last == 'r' || (last >= '0' && last <= '9')) &&
	       descriptor_spelled(path) >= 0;
}

/* No policy lets a process's `mem` file be opened for writing, and a granted tree may hold a /proc. */
static bool may_write_memory(const struct call *call, int fd)
{
	uint64_t flags = open_flags(call);
	struct statfs mount;

	return (flags & O_ACCMODE) != O_RDONLY && (flags & (O_CREAT | O_EXCL)) != (O_CREAT | O_EXCL) &&
	       (RAW(fstatfs, fd, &mount) < 0 || mount.f_type == PROC_SUPER_MAGIC);
}

static struct outcome by_supervisor(const struct call *call)
{
	long result;

	ask_supervisor((struct asking){.call = call, .flags = FLAG_JUDGED}, &result);
	return outcome_of_making(result);
}

/* The monitor makes the call as under any floor, and the supervisor is asked if the kernel refuses that. */
static struct outcome monitor_first(const struct call *call)
{
	const struct plan *plan = policy_plan(sandbox.policy, call->id);
	struct testimony *said = testimony();
	struct call copy = *call;

	if (said)
		said->verdict = plan->settled ? plan->verdict : (struct verdict){0};

	struct outcome outcome = monitor_call(&copy);

	return outcome_returns(outcome, -EACCES) && said && action_permits(said->verdict.action) ? by_supervisor(call)
	                                                                                         : outcome;
}

static struct outcome supervisor_first(const struct call *call)
{
	long result;

	if (!text_suggests_objection(call) && ask_supervisor((struct asking){.call = call}, &result))
		return outcome_of_making(result);

	struct outcome outcome = monitor_judge(call, false);

	/* The supervisor knows which of a bad call's faults the kernel finds first. */
	if (outcome.kind == OUTCOME_RESOLVE)
		return ask_supervisor((struct asking){.call = call}, &result) ? outcome_of_making(result)
		                                                              : returning(outcome.value);
	return outcome.kind == OUTCOME_PERMIT ? by_supervisor(call) : outcome;
}

static struct outcome kernel_first(const struct call *call)
{
	long result = call_forward(call);

	if (result >= 0 && is_open(call) && may_write_memory(call, (int)result)) {
		RAW(close, result);
		return monitor_first(call);
	}
	if (result >= 0 || result == CALL_RESTART || result == -EINTR)
		return outcome_of_making(result);
	if (result == -EACCES)
		return supervisor_first(call);

	/* The kernel may find a file missing before it finds it refused, and the policy's answer comes first. */
	struct outcome outcome = is_missing(result) ? text_judge_missing(call) : OUTCOME(RESOLVE);

	if (outcome.kind == OUTCOME_RESOLVE)
		outcome = monitor_judge(call, is_missing(result));
	return outcome.kind == OUTCOME_PERMIT || outcome.kind == OUTCOME_RESOLVE ? returning(result) : outcome;
}

struct outcome delegation_call(struct call *call)
{
	/* The listener of the program's own filter must see the call itself. O_PATH passes the kernel anywhere. */
	if (call->has_listener || (is_open(call) && open_flags(call) & O_PATH))
		return monitor_call(call);
	if (!call_rows[call->id].path_count) {
		call->is_delegated = true;
		return monitor_call(call);
	}
	if (!(sandbox.settings->call_marks[call->id] & CALL_TRUSTS_KERNEL))
		return supervisor_first(call);
	return is_open(call) && may_name_link(call) ? monitor_first(call) : kernel_first(call);
}
