/* For `detox explain`: whether the floor refuses one call that the policy permits. limitations.c lists the kinds. */
#include "guards/floor/landlock_state.h"
#include "policy/core/eval/pattern.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/stat.h>

#define NOT_GRANTED "Landlock refuses this with EACCES: "

static unsigned rights_on_parent(const struct landlock *landlock, const struct path *path)
{
	return regions_rights_at(landlock, parent_directory(directory_name(path)));
}

static unsigned right_to_make(uint32_t type)
{
	switch (type & S_IFMT) {
	case S_IFDIR:
		return FILE_MAKE_DIRECTORY;
	case S_IFLNK:
		return FILE_MAKE_LINK;
	case S_IFCHR:
		return FILE_MAKE_CHARACTER;
	case S_IFBLK:
		return FILE_MAKE_BLOCK;
	case S_IFIFO:
		return FILE_MAKE_PIPE;
	case S_IFSOCK:
		return FILE_MAKE_SOCKET;
	default:
		return FILE_MAKE_REGULAR;
	}
}

static unsigned right_to_remove(const struct path *path)
{
	if (path->state != PATH_EXISTS)
		return 0;
	return S_ISDIR(path->type) ? FILE_REMOVE_DIRECTORY : FILE_REMOVE;
}

static const char *refusal_of_name(const struct landlock *landlock, const struct path *path, unsigned rights)
{
	return rights & ~rights_on_parent(landlock, path) ? NOT_GRANTED
	               "making or removing a name takes a right on the directory above it, which is not granted"
	                                                  : NULL;
}

static const char *refusal_of_creation(const struct landlock *landlock, const struct path *path, uint32_t type)
{
	if (path->state != PATH_EXISTS)
		return refusal_of_name(landlock, path, right_to_make(type));
	return S_ISDIR(type) && regions_rights_at(landlock, directory_name(path)) & ~rights_on_parent(landlock, path) &
	                                FILE_MAKE_DIRECTORY
	               ? "once this granted directory is removed, Landlock refuses to make it again, with EACCES"
	               : NULL;
}

static const char *refusal_of_rmdir(const struct landlock *landlock, const struct path *path)
{
	const char *refusal = refusal_of_name(landlock, path, right_to_remove(path));

	if (refusal || !(regions_rights_at(landlock, directory_name(path)) & ~rights_on_parent(landlock, path)))
		return refusal;
	return "this directory can be removed, but Landlock's grant goes with it: to make it again, or to use a new "
	       "one, can fail with EACCES";
}

static const char *refusal_of_move(const struct landlock *landlock, const struct request *request, bool is_rename)
{
	const struct path *from = &request->paths[0], *to = &request->paths[1];

	if (request->path_count < 2 || from->state != PATH_EXISTS)
		return NULL;

	struct bytes source = parent_directory(directory_name(from)), target = parent_directory(directory_name(to));
	const char *refusal = is_rename ? refusal_of_name(landlock, from, right_to_remove(from)) : NULL;
	unsigned had = rights_on_parent(landlock, from), gets = rights_on_parent(landlock, to);
	unsigned gained = gets & ~regions_rights_at(landlock, directory_name(from)) &
	                  (S_ISDIR(from->type) ? FILE_RIGHTS : FILE_CONTENTS);

	refusal = refusal
	                  ?: refusal_of_name(landlock, to,
	                                     right_to_make(from->type) | (is_rename ? right_to_remove(to) : 0));
	if (refusal || (source.length == target.length && memcmp(source.start, target.start, source.length) == 0))
		return refusal;
	if (landlock->abi < ABI_REFER || !(had & gets & FILE_REFER))
		return "Landlock refuses this with EXDEV: it lets no file pass between these two directories";
	return gained ? "Landlock refuses this with EXDEV: the file would gain rights in its new directory" : NULL;
}

static bool matches(const char *pattern, const char *path)
{
	return fnmatch(pattern, path, 0) == 0;
}

static const char *refusal_of_contents(const struct landlock *landlock, const struct path *path, unsigned rights)
{
	if (path->state == PATH_EXISTS && S_ISDIR(path->type) && rights == FILE_READ)
		rights = FILE_LIST;
	/* What these names lead to in a run is not what they lead to here. */
	if (matches("/dev/std*", path->given) || matches("/dev/fd/*", path->given) ||
	    matches("/proc/*/fd/*", path->given))
		return rights & landlock->held.files ? "Landlock refuses this with EACCES if the descriptor is of a "
		                                       "file that is neither granted nor was open at launch"
		                                     : NULL;
	if (rights & ~regions_rights_at(landlock, directory_name(path)))
		return path->state == PATH_EXISTS ? NOT_GRANTED "the path is not granted"
		                                  : NOT_GRANTED
		               "the path is missing at launch, so it is not granted even if it appears later";
	return NULL;
}

static const char *refusal_of_files(const struct landlock *landlock, const struct request *request)
{
	const struct act *act = &request->acts[0];
	const struct path *path = &request->paths[0];
	uint64_t flags = act->fields[FIELD_open_flags];

	switch (act->operation) {
	case OP_open:
		if (flags & O_CREAT && !(flags & O_PATH) && path->state != PATH_EXISTS &&
		    refusal_of_name(landlock, path, FILE_MAKE_REGULAR))
			return refusal_of_name(landlock, path, FILE_MAKE_REGULAR);
		return refusal_of_contents(landlock, path, rights_of_open(flags));
	case OP_execve:
		return refusal_of_contents(landlock, path, FILE_READ);
	case OP_truncate:
		return refusal_of_contents(landlock, path, FILE_TRUNCATE);
	case OP_mkdir:
		return refusal_of_creation(landlock, path, S_IFDIR);
	case OP_mknod:
		return refusal_of_creation(landlock, path, act->fields[FIELD_mknod_mode]);
	case OP_symlink:
		return refusal_of_creation(landlock, path, S_IFLNK);
	case OP_unlink:
		return refusal_of_name(landlock, path, right_to_remove(path));
	case OP_rmdir:
		return refusal_of_rmdir(landlock, path);
	case OP_link:
	case OP_rename:
		return refusal_of_move(landlock, request, act->operation == OP_rename);
	default:
		return NULL;
	}
}

static const char *refusal_by_seccomp(const struct floor *floor, const struct request *request)
{
	const uint64_t *fields = request->acts[0].fields;
	enum operation_id operation = request->acts[0].operation;

	if (request->call == CALL_clone3 && floor_hides_clone3(floor))
		return "seccomp refuses this with ENOSYS, because it cannot read clone3's flags; C libraries then use "
		       "clone";
	if (!blocks_port_bypasses(floor))
		return NULL;
	if (operation == OP_socket &&
	    (fields[FIELD_socket_domain] == AF_SMC ||
	     ((fields[FIELD_socket_domain] == AF_INET || fields[FIELD_socket_domain] == AF_INET6) &&
	      (fields[FIELD_socket_protocol] == IPPROTO_MPTCP || fields[FIELD_socket_protocol] == PROTOCOL_SMC))))
		return "seccomp refuses this with EPROTONOSUPPORT, because such a socket could reach any TCP port";
	if ((operation == OP_sendto && fields[FIELD_sendto_flags] & MSG_FASTOPEN) ||
	    (operation == OP_sendmsg && fields[FIELD_sendmsg_flags] & MSG_FASTOPEN))
		return "seccomp refuses this with EOPNOTSUPP, because MSG_FASTOPEN could reach any TCP port";
	return NULL;
}

/* Where PORT_CONNECT_UDP is held, a socket to which this applies can only have come from outside the sandbox. */
static const char *refusal_of_datagram(const struct landlock *landlock, const struct address *to)
{
	if (!(landlock->held.ports & PORT_CONNECT_UDP) || !to->length)
		return NULL;
	if (to->bytes.ss_family == AF_UNSPEC)
		return "Landlock refuses this with EACCES if the socket is an IPv6 UDP socket";
	return to->bytes.ss_family == AF_INET ? "Landlock refuses this with EINVAL if the socket is an IPv6 UDP socket"
	                                      : NULL;
}

/* What a ruleset refuses whatever paths it grants. */
static const char *refusal_by_ruleset(const struct landlock *landlock, const struct request *request)
{
	const struct act *act = &request->acts[0];

	switch (act->operation) {
	case OP_mount:
	case OP_umount:
	case OP_pivot_root:
		return landlock->held.files ? "Landlock refuses every change of mounts with EPERM" : NULL;
	case OP_ptrace:
	case OP_process_vm_readv:
	case OP_process_vm_writev:
	case OP_pidfd_getfd:
	case OP_kcmp:
		return "Landlock refuses this with EPERM if the process is outside the sandbox";
	case OP_open_by_handle_at:
		return holds_files(landlock) ? "Landlock refuses this with EACCES unless the file is granted" : NULL;
	case OP_sendto:
	case OP_sendmsg:
		return refusal_of_datagram(landlock, &request->address);
	case OP_mq_open:
		return landlock->misses_queues ? NOT_GRANTED "message queues are not mounted at /dev/mqueue" : NULL;
	case OP_kill:
	case OP_tgkill:
		return landlock->held.scopes & SCOPE_SIGNALS
		               ? "Landlock refuses this with EPERM if the process is outside the sandbox"
		               : NULL;
	case OP_fcntl:
		return landlock->held.scopes & SCOPE_SIGNALS && (act->fields[FIELD_fcntl_cmd] == F_SETOWN ||
		                                                 act->fields[FIELD_fcntl_cmd] == F_SETOWN_EX)
		               ? "the call succeeds, but Landlock delivers no signal to an owner outside the sandbox"
		               : NULL;
	default:
		return request->path_count && (act->operation == OP_open || act->operation == OP_readlink) &&
		                       matches("/proc/[1-9]*/*", request->paths[0].resolved)
		               ? "Landlock refuses the private files of a process outside the sandbox, such as "
		                 "environ, maps and fd, with EACCES"
		               : NULL;
	}
}

const char *floor_refusal_of(struct landlock *landlock, const struct request *request)
{
	if (!request->act_count)
		return NULL;

	const char *refusal = refusal_by_seccomp(landlock->floor, request);

	if (refusal || landlock->ruleset < 0)
		return refusal;
	regions_resolve(landlock);
	if (holds_files(landlock) && request->path_count)
		refusal = refusal_of_files(landlock, request);
	return refusal ?: refusal_by_ruleset(landlock, request);
}
