/* Works out the fields that a row calls `derived` or `copied`, and the operation that the arguments choose. */
#include "policy/core/request/readers.h"

#include <errno.h>
#include <linux/futex.h>
#include <linux/sched.h>
#include <linux/wait.h>
#include <string.h>

#define PERMISSION_BITS 07777
#define STRUCT_SIZE_LIMIT 4096 /* the kernel's limit is a page; no caller passes as much */
#define IA32_PAGE_SHIFT 12
#define NO_PROCESS ((uint64_t)INT32_MIN)

/* Linux's struct xattr_args, which older headers lack. */
struct xattr_arguments {
	uint64_t value;
	uint32_t size, flags;
};

_Static_assert(sizeof(((struct request *)0)->words) == CLONE_ARGS_SIZE_VER2, "a request must hold struct clone_args");

static int check_zero(const struct request *request, uintptr_t start, size_t size)
{
	static const char zeros[64];
	char piece[sizeof zeros];
	for (size_t done = 0; done < size; done += sizeof piece) {
		size_t length = smaller(size - done, sizeof piece);
		if (request_copy(request, piece, start + done, length) < 0)
			return -EFAULT;
		if (memcmp(piece, zeros, length) != 0)
			return -E2BIG;
	}
	return 0;
}

/* As the kernel reads an extensible structure: a shorter one is padded, and a longer one must end in zeros. */
static int read_struct(struct request *request, size_t least)
{
	unsigned last = call_spelling(request->call)->count - 1;
	uintptr_t source = request->arguments[last - 1];
	size_t size = request->arguments[last], known = call_rows[request->call].struct_size;

	if (size < least)
		return -EINVAL;
	if (size > STRUCT_SIZE_LIMIT)
		return -E2BIG;
	int error = size > known ? check_zero(request, source + known, size - known) : 0;
	if (error)
		return error;
	memset(request->words, 0, known);
	if (request_copy(request, request->words, source, smaller(size, known)) < 0)
		return -EFAULT;
	request->has_struct = true;
	return 0;
}

/* Clears what the kernel ignores, so that junk there can neither match a rule nor evade one. */
static void normalize_open(uint64_t *fields)
{
	if (fields[FIELD_open_flags] & O_PATH)
		fields[FIELD_open_flags] &= O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC | O_EMPTYPATH;
	fields[FIELD_open_mode] &= fields[FIELD_open_flags] & OPEN_CREATES ? PERMISSION_BITS : 0;
}

static int read_open_how(struct request *request, uint64_t *fields)
{
	int error = read_struct(request, sizeof request->how);
	if (error)
		return error;
	fields[FIELD_open_flags] = (uint32_t)request->how.flags;
	fields[FIELD_open_mode] = request->how.mode;
	normalize_open(fields);
	return 0;
}

static void normalize_clone(uint64_t *fields)
{
	uint64_t flags = fields[FIELD_clone_flags];
	if (!(flags & (CLONE_PARENT_SETTID | CLONE_PIDFD)))
		fields[FIELD_clone_parent_tid] = 0;
	if (!(flags & CLONE_SETTLS))
		fields[FIELD_clone_tls] = 0;
	if (!(flags & (CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID)))
		fields[FIELD_clone_child_tid] = 0;
}

/* Gives the fields the values that clone would need for the same effect. */
static int read_clone_args(struct request *request, uint64_t *fields)
{
	int error = read_struct(request, CLONE_ARGS_SIZE_VER0);
	if (error)
		return error;
	struct clone_args clone;
	memcpy(&clone, request->words, CLONE_ARGS_SIZE_VER2);
	fields[FIELD_clone_flags] = clone.flags | (clone.exit_signal & CLONE_SIGNAL_BITS);
	if (clone.flags & CLONE_EMPTY_MNTNS)
		fields[FIELD_clone_flags] |= CLONE_NEWNS;
	fields[FIELD_clone_stack] = clone.stack + clone.stack_size;
	fields[FIELD_clone_parent_tid] = clone.flags & CLONE_PARENT_SETTID ? clone.parent_tid : clone.pidfd;
	fields[FIELD_clone_tls] = clone.tls;
	fields[FIELD_clone_child_tid] = clone.child_tid;
	normalize_clone(fields);
	return 0;
}

static int read_xattr_arguments(struct request *request, uint64_t *fields)
{
	struct xattr_arguments xattr;
	int error = read_struct(request, sizeof xattr);
	if (error)
		return error;
	memcpy(&xattr, request->words, sizeof xattr);
	if (request->call == CALL_setxattrat) {
		fields[FIELD_setxattr_value] = xattr.value;
		fields[FIELD_setxattr_size] = xattr.size;
		fields[FIELD_setxattr_flags] = xattr.flags;
	} else {
		fields[FIELD_getxattr_value] = xattr.value;
		fields[FIELD_getxattr_size] = xattr.size;
	}
	return 0;
}

static void wait4_as_waitid(uint64_t *fields)
{
	int64_t pid = (int64_t)fields[FIELD_wait4_pid];
	fields[FIELD_wait4_idtype] = pid == -1 ? P_ALL : pid > 0 ? P_PID : P_PGID;
	fields[FIELD_wait4_id] = (uint64_t)(pid == -1 ? 0 : pid > 0 ? pid : -pid);
	fields[FIELD_wait4_states] = fields[FIELD_wait4_options] | WEXITED;
}

static void waitid_as_wait4(uint64_t *fields)
{
	uint64_t type = fields[FIELD_wait4_idtype], id = fields[FIELD_wait4_id];
	fields[FIELD_wait4_pid] = type == P_ALL ? (uint64_t)-1 : type == P_PID ? id : type == P_PGID ? -id : NO_PROCESS;
	fields[FIELD_wait4_options] = fields[FIELD_wait4_states] & ~(uint64_t)WEXITED;
}

/* For these commands the kernel reads the argument as an int. */
static void normalize_fcntl(uint64_t *fields)
{
	static const uint16_t commands[] = {F_DUPFD,  F_DUPFD_CLOEXEC, F_SETFD,  F_SETFL,      F_SETOWN,
	                                    F_SETSIG, F_SETLEASE,      F_NOTIFY, F_SETPIPE_SZ, F_ADD_SEALS};
	for (size_t i = 0; i < COUNT(commands); i++) {
		if (fields[FIELD_fcntl_cmd] == commands[i])
			fields[FIELD_fcntl_arg] = (uint64_t)(int)fields[FIELD_fcntl_arg];
	}
}

/* prlimit64 gets a limit, sets one, or does both. */
static void choose_limit_acts(struct request *request, const uint64_t *fields)
{
	if (!fields[FIELD_getrlimit_new])
		return;
	if (fields[FIELD_getrlimit_old])
		request->acts[request->act_count++] = request->acts[0];
	request->acts[0].operation = OP_setrlimit;
}

/* For AF_INET with SOCK_PACKET the kernel makes an AF_PACKET socket, so that needs its verdict too. */
static void add_packet_act(struct request *request, const uint64_t *fields)
{
	if (fields[FIELD_socket_domain] != AF_INET ||
	    (fields[FIELD_socket_type] & ~(uint64_t)(SOCK_CLOEXEC | SOCK_NONBLOCK)) != SOCK_PACKET)
		return;
	request->acts[1] = request->acts[0];
	request->acts[1].fields[FIELD_socket_domain] = AF_PACKET;
	request->act_count = 2;
}

static void add_mount_namespace_act(struct request *request, const uint64_t *fields)
{
	if (!(fields[FIELD_unshare_flags] & UNSHARE_EMPTY_MNTNS))
		return;
	request->acts[1] = request->acts[0];
	request->acts[1].fields[FIELD_unshare_flags] |= CLONE_NEWNS;
	request->act_count = 2;
}

int request_read_fields(struct request *request)
{
	struct act *act = &request->acts[0];
	uint64_t *fields = act->fields;
	bool structs = request->needs & NEED_STRUCTS;

	switch (request->call) {
	case CALL_open:
	case CALL_openat:
	case CALL_creat:
		normalize_open(fields);
		return 0;
	case CALL_openat2:
		return structs ? read_open_how(request, fields) : 0;
	case CALL_clone:
		normalize_clone(fields);
		return 0;
	case CALL_clone3:
		return structs ? read_clone_args(request, fields) : 0;
	case CALL_setxattrat:
	case CALL_getxattrat:
		return structs ? read_xattr_arguments(request, fields) : 0;
	case CALL_chmod:
	case CALL_fchmod:
	case CALL_fchmodat:
	case CALL_fchmodat2:
		fields[FIELD_chmod_mode] &= PERMISSION_BITS;
		return 0;
	case CALL_mkdir:
	case CALL_mkdirat:
		fields[FIELD_mkdir_mode] &= PERMISSION_BITS;
		return 0;
	case CALL_fcntl:
		normalize_fcntl(fields);
		return 0;
	case CALL_unlinkat:
		if (fields[FIELD_unlink_flags] & AT_REMOVEDIR)
			act->operation = OP_rmdir;
		return 0;
	case CALL_preadv2:
	case CALL_pwritev2:
		if (fields[FIELD_preadv_offset] == (uint64_t)-1)
			act->operation = call_alternative(request->call);
		return 0;
	case CALL_prlimit64:
		choose_limit_acts(request, fields);
		return 0;
	case CALL_mmap:
		fields[FIELD_mmap_page] = fields[FIELD_mmap_offset] >> IA32_PAGE_SHIFT;
		return 0;
	case CALL_wait4:
		wait4_as_waitid(fields);
		return 0;
	case CALL_waitid:
		waitid_as_wait4(fields);
		return 0;
	case CALL_futex_wake:
	case CALL_futex_wait:
		/* FUTEX2_PRIVATE is the same bit. */
		fields[FIELD_futex_op] = (request->call == CALL_futex_wake ? FUTEX_WAKE : FUTEX_WAIT) |
		                         (fields[FIELD_futex_flags] & FUTEX_PRIVATE_FLAG);
		return 0;
	case CALL_unshare:
		add_mount_namespace_act(request, fields);
		return 0;
	case CALL_ioctl:
		request_read_ioctl(request);
		return 0;
	case CALL_socket:
		add_packet_act(request, fields);
		return 0;
	default:
		return call_rows[request->call].has_address || call_implied(request->call)
		               ? request_read_address(request)
		               : 0;
	}
}
