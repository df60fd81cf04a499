#include "guards/floor/full_limitations.h"

#include "guards/floor/delegation.h"
#include "guards/floor/full_ruleset.h"
#include "guards/floor/landlock_state.h"
#include "policy/core/request/ioctl.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <linux/fs.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <sys/stat.h>

static bool permits(const struct floor *floor, enum call_id call)
{
	return floor->calls[call].policy != END_KILL;
}

static bool sandbox_holds_files(const struct floor *floor)
{
	for (unsigned call = 1; call < CALL_COUNT; call++)
		if (floor_trusts_kernel(floor, call))
			return true;
	return false;
}

static bool holds_signals(const struct floor *floor)
{
	return floor_landlock_abi(floor) >= ABI_SCOPES;
}

static bool holds_addresses(const struct floor *floor)
{
	return floor_delegation(floor, CALL_connect) || floor_delegation(floor, CALL_bind);
}

static bool hides_a_permitted_call(const struct floor *floor)
{
	for (unsigned call = 1; call < CALL_COUNT; call++)
		if (floor_delegation(floor, call) == DELEGATE_IMPOSSIBLE && permits(floor, call))
			return true;
	return false;
}

size_t full_exceptions(const struct landlock *supervisors, const char *list[LANDLOCK_NOTES_LIMIT])
{
	const struct floor *floor = supervisors->floor;
	bool files = sandbox_holds_files(floor);
	size_t count = 0;

	if (hides_a_permitted_call(floor))
		list[count++] = "setxattrat and getxattrat get ENOSYS; libraries then use the older calls";
	if (floor_delegation(floor, CALL_ioctl))
		list[count++] =
		        "an ioctl that changes a file gets EACCES, except FS_IOC_SETFLAGS and FS_IOC_FSSETXATTR";
	if (holds_addresses(floor) && (permits(floor, CALL_setsockopt) || permits(floor, CALL_getsockopt)))
		list[count++] = "SCTP's socket options get EPERM, because some of them bind and connect";
	if (floor_must_pin_channel(floor) && (permits(floor, CALL_dup3) || permits(floor, CALL_ioctl)))
		list[count++] = "dup2 onto the number of the supervisor's socket fails, and SECCOMP_IOCTL_NOTIF_ADDFD "
		                "gets EPERM";
	if (holds_signals(floor) && !(supervisors->held.scopes & SCOPE_SIGNALS))
		list[count++] = "only kill and tgkill of one process reach outside the sandbox: not groups, sigqueue, "
		                "pidfds or F_SETOWN";
	if ((files || holds_signals(floor)) && supervisors->ruleset < 0)
		list[count++] = "a process outside the sandbox cannot be traced";
	if (files && !supervisors->held.files &&
	    (permits(floor, CALL_mount) || permits(floor, CALL_umount2) || permits(floor, CALL_pivot_root)))
		list[count++] = "nothing can be mounted or unmounted";
	if (files && permits(floor, CALL_renameat2))
		list[count++] =
		        "renaming a granted file or directory to a place where the policy gives less gets EXDEV";
	if (floor_delegation(floor, CALL_openat))
		list[count++] = "a process that is not dumpable cannot open its private files in /proc, unless all of "
		                "/proc is permitted";
	return count;
}

size_t full_lacks(const struct floor *floor, const char *list[LANDLOCK_NOTES_LIMIT])
{
	size_t count = 0;

	if (!floor_landlock_abi(floor))
		list[count++] = "Landlock: the supervisor makes every open that a rule restricts, and native code can "
		                "execute any file";
	if (!holds_signals(floor))
		list[count++] = "Landlock ABI 6: signals are not kept within the sandbox, so native code can end the "
		                "supervisor, which opens nothing";
	return count;
}

static const char *refusal_of_ioctl(const struct floor *floor, uint32_t request)
{
	if (floor_must_pin_channel(floor) &&
	    (request & IOCTL_KIND_MASK) == (SECCOMP_IOCTL_NOTIF_ADDFD & IOCTL_KIND_MASK))
		return "seccomp refuses this with EPERM, because it could replace the supervisor's socket";
	if (floor_delegation(floor, CALL_ioctl) && ioctl_changes_file(request) && request != FS_IOC_SETFLAGS &&
	    request != FS_IOC_FSSETXATTR)
		return "seccomp refuses this with EACCES, because it changes a file and the supervisor cannot make it";
	return NULL;
}

static const char *refusal_of_signal(const struct floor *floor, enum call_id call, const uint64_t *arguments)
{
	if (!holds_signals(floor) || call == CALL_tgkill || (call == CALL_kill && (int)arguments[0] > 0))
		return NULL;
	return "Landlock lets this signal reach no process outside the sandbox; only kill and tgkill of one process do";
}

const char *full_refusal_of_call(const struct floor *floor, enum call_id call, const uint64_t *arguments)
{
	if (floor_delegation(floor, call) == DELEGATE_IMPOSSIBLE)
		return "seccomp refuses this with ENOSYS, because the supervisor cannot make it; libraries then use an "
		       "older call";
	switch (call_spelling(call)->operation) {
	case OP_ioctl:
		return refusal_of_ioctl(floor, (uint32_t)arguments[1]);
	case OP_setsockopt:
	case OP_getsockopt:
		return holds_addresses(floor) && (int)arguments[1] == IPPROTO_SCTP
		               ? "seccomp refuses this with EPERM, because some of SCTP's options bind and connect"
		               : NULL;
	case OP_kill:
	case OP_tgkill:
		return refusal_of_signal(floor, call, arguments);
	case OP_fcntl:
		return holds_signals(floor) && ((int)arguments[1] == F_SETOWN || (int)arguments[1] == F_SETOWN_EX)
		               ? "the call succeeds, but Landlock delivers no signal to an owner outside the sandbox"
		               : NULL;
	case OP_mount:
	case OP_umount:
	case OP_pivot_root:
		return sandbox_holds_files(floor) ? "Landlock refuses every change of mounts with EPERM" : NULL;
	case OP_ptrace:
	case OP_process_vm_readv:
	case OP_process_vm_writev:
	case OP_pidfd_getfd:
	case OP_kcmp:
		return sandbox_holds_files(floor) || holds_signals(floor)
		               ? "Landlock refuses this with EPERM if the process is outside the sandbox"
		               : NULL;
	default:
		return NULL;
	}
}

static bool carries_grant(struct floor *floor, const struct path *path)
{
	struct stat status;

	if (path->state != PATH_EXISTS || lstat(path->resolved, &status) < 0)
		return false;

	CLEANUP(full_ruleset_free) struct full_ruleset ruleset = full_ruleset_create(floor, floor->policy);

	for (size_t i = 0; i < ruleset.inode_count; i++)
		if (ruleset.inodes[i].device == status.st_dev && ruleset.inodes[i].inode == status.st_ino)
			return true;
	return false;
}

const char *full_refusal_of_paths(struct floor *floor, const struct request *request)
{
	if (!request->act_count || !request->path_count)
		return NULL;
	if (request->acts[0].operation == OP_rename && carries_grant(floor, &request->paths[0]))
		return "Landlock's grant would move with the file, so the supervisor refuses this with EXDEV if the "
		       "policy gives less at the new name";
	if (request->acts[0].operation == OP_open && floor_delegation(floor, request->call) &&
	    (fnmatch("/proc/self/*", request->paths[0].resolved, 0) == 0 ||
	     fnmatch("/proc/thread-self/*", request->paths[0].resolved, 0) == 0))
		return "a process that is not dumpable cannot open its private files, such as environ and maps, unless "
		       "all of /proc is permitted";
	return NULL;
}
