#include "sandboxd/addons/mvx/sharing.h"

#include "policy/core/tables/rows.h"
#include "sandboxd/addons/mvx/buffers.h"
#include "sandboxd/addons/mvx/children.h"
#include "sandboxd/addons/mvx/helpers.h"
#include "sandboxd/runtime/code/objects.h"
#include "sandboxd/runtime/threads/program_memory.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>

#define AMBIENT_BYTES 4096 /* the most that an ambient call may return */

/* clang-format off */
static const uint16_t own_operations[] = {
	OP_brk, OP_munmap, OP_mprotect, OP_pkey_alloc, OP_pkey_free, OP_mremap, OP_remap_file_pages, OP_msync, OP_mincore,
	OP_madvise, OP_mlock, OP_munlock, OP_mlockall, OP_munlockall, OP_mseal, OP_map_shadow_stack, OP_membarrier,
	OP_mbind, OP_set_mempolicy, OP_get_mempolicy, OP_set_mempolicy_home_node, OP_riscv_flush_icache, OP_riscv_hwprobe,
	OP_arch_prctl, OP_prctl, OP_personality, OP_seccomp, OP_capget, OP_capset, OP_set_robust_list, OP_get_robust_list,
	OP_rseq, OP_rseq_slice_yield, OP_set_thread_area, OP_get_thread_area, OP_modify_ldt, OP_sched_yield, OP_getcpu,
	OP_restart_syscall, OP_rt_sigaction, OP_sigaltstack, OP_rt_sigreturn, OP_getpid, OP_gettid, OP_set_tid_address, 0};
static const uint16_t ambient_operations[] = {
	OP_clock_gettime, OP_clock_getres, OP_gettimeofday, OP_time, OP_nanosleep, OP_getrandom, OP_getrusage, OP_times,
	OP_sysinfo, OP_uname, OP_getrlimit, OP_sched_getaffinity, OP_getppid, OP_getuid, OP_geteuid, OP_getgid, OP_getegid, 0};
static const uint16_t mirrored_operations[] = {
	OP_setuid, OP_setgid, OP_setreuid, OP_setregid, OP_setresuid, OP_setresgid, OP_setfsuid, OP_setfsgid, OP_setgroups,
	OP_setrlimit, OP_umask, OP_chroot, 0};
/* These share memory with the kernel or another process, or change the process in a way that needs its descriptors. */
static const uint16_t unshareable_operations[] = {
	OP_io_setup, OP_io_uring_setup, OP_userfaultfd, OP_shmat, OP_unshare, OP_setns, OP_pivot_root, OP_mq_notify,
	OP_landlock_restrict_self, OP_process_vm_readv, OP_process_vm_writev, OP_process_madvise, 0};
/* clang-format on */

/* What the C library's allocator asks the kernel, and what describes this version's own addresses. */
static const char *const own_files[] = {"/proc/self/maps", "/proc/sys/vm/overcommit_memory",
                                        "/sys/devices/system/cpu/online", "/sys/devices/system/cpu/possible"};

static FROZEN uint8_t usual_sharing[CALL_COUNT];

static bool is_among(const uint16_t *operations, enum call_id call)
{
	while (*operations && *operations != call_spelling(call)->operation)
		operations++;
	return *operations;
}

static enum sharing usual_sharing_of(enum call_id call)
{
	switch (call_spelling(call)->operation) {
	case OP_clone:
		return SHARING_SPAWN;
	case OP_execve:
		return SHARING_EXEC;
	case OP_exit:
	case OP_exit_group:
		return SHARING_EXIT;
	case OP_mmap:
		return SHARING_MAPPING;
	case OP_futex:
		return call == CALL_futex ? SHARING_FUTEX : SHARING_OWN;
	case OP_rt_sigprocmask:
		return SHARING_MASK;
	default:
		break;
	}
	if (is_among(own_operations, call))
		return SHARING_OWN;
	if (is_among(ambient_operations, call))
		return SHARING_AMBIENT;
	if (is_among(unshareable_operations, call) || call == CALL_fchroot || !buffers_are_known(call))
		return SHARING_NONE;
	return is_among(mirrored_operations, call) ? SHARING_MIRRORED : SHARING_LEADER;
}

void sharing_start(void)
{
	for (unsigned call = 1; call < CALL_COUNT; call++)
		usual_sharing[call] = usual_sharing_of(call);
}

bool sharing_concerns(enum call_id call)
{
	return usual_sharing[call] != SHARING_OWN;
}

bool is_crash_signal(int signal)
{
	return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE || signal == SIGABRT ||
	       signal == SIGTRAP;
}

bool is_sleep(enum call_id call)
{
	return call_spelling(call)->operation == OP_nanosleep;
}

bool is_wait(enum call_id call)
{
	static const uint16_t waits[] = {OP_poll,  OP_select,        OP_epoll_wait,      OP_nanosleep,
	                                 OP_pause, OP_rt_sigsuspend, OP_rt_sigtimedwait, 0};

	return is_among(waits, call);
}

uint32_t ambient_key(const struct call *call)
{
	uint64_t arguments[CALL_ARGUMENTS];
	uint32_t key = 0;

	if (call->id == CALL_futex)
		return call->arguments[3] != 0;
	if (is_sleep(call->id) || call->id == CALL_time)
		return 0;
	compared_arguments(call->id, call->arguments, arguments);
	for (unsigned i = 0; i < CALL_ARGUMENTS; i++)
		key = key * 31 + (uint32_t)arguments[i];
	return key;
}

static enum sharing sharing_of_futex(uint32_t operation)
{
	switch (operation & FUTEX_CMD_MASK) {
	case FUTEX_WAIT:
	case FUTEX_WAIT_BITSET:
		return SHARING_FUTEX;
	/* The kernel would look for the owner by an ID that only the leader has. */
	case FUTEX_LOCK_PI:
	case FUTEX_LOCK_PI2:
	case FUTEX_TRYLOCK_PI:
	case FUTEX_WAIT_REQUEUE_PI:
		return SHARING_NONE;
	default:
		return SHARING_OWN;
	}
}

static bool opens_own_file(uintptr_t address, uint64_t flags)
{
	char path[40];

	if (flags & (O_ACCMODE | O_CREAT | O_TRUNC) || program_read_string(path, address, sizeof path) < 0)
		return false;
	for (size_t i = 0; i < COUNT(own_files); i++)
		if (strcmp(path, own_files[i]) == 0)
			return true;
	return false;
}

/* The C library of a static program asks this as it starts. */
static bool asks_for_program(const uint64_t *arguments)
{
	char path[sizeof "/proc/self/exe"];

	return (uint32_t)arguments[2] <= AMBIENT_BYTES && program_read_string(path, arguments[0], sizeof path) > 0 &&
	       strcmp(path, "/proc/self/exe") == 0;
}

static bool uses_own_file(const struct member *member, const struct call *call)
{
	static const uint16_t uses[] = {OP_read,  OP_pread64, OP_lseek, OP_fstat, OP_stat,
	                                OP_ioctl, OP_fcntl,   OP_close, 0};

	return member->own_fd >= 0 && (int)call->arguments[0] == member->own_fd &&
	       call_descriptor_arguments(call->id) & 1 && is_among(uses, call->id);
}

/* Each version raises its own crash, so that a follower can outlive the leader's. */
static bool raises_crash(const struct member *member, const struct call *call)
{
	int32_t self = call->id == CALL_tkill ? member->shown.tid : member->shown.pid;

	return (int32_t)call->arguments[0] == self &&
	       is_crash_signal((int)call->arguments[1 + (call->id == CALL_tgkill)]);
}

static enum sharing sharing_by_arguments(const struct member *member, const struct call *call)
{
	const uint64_t *arguments = call->arguments;
	enum sharing usual = usual_sharing[call->id];

	switch (call->id) {
	case CALL_futex:
		return sharing_of_futex((uint32_t)arguments[1]);
	case CALL_mmap:
		return arguments[3] & MAP_ANONYMOUS ? SHARING_OWN : usual;
	case CALL_open:
		return opens_own_file(arguments[0], arguments[1]) ? SHARING_OWN : usual;
	case CALL_openat:
		return opens_own_file(arguments[1], arguments[2]) ? SHARING_OWN : usual;
	case CALL_readlink:
	case CALL_readlinkat:
		return asks_for_program(arguments + (call->id == CALL_readlinkat)) ? SHARING_AMBIENT : usual;
	case CALL_kill:
	case CALL_tkill:
	case CALL_tgkill:
		return raises_crash(member, call) ? SHARING_OWN : usual;
	case CALL_prlimit64:
		return !arguments[2] ? usual : (int)arguments[0] ? SHARING_LEADER : SHARING_MIRRORED;
	case CALL_getrandom:
	case CALL_sched_getaffinity:
		return arguments[1] <= AMBIENT_BYTES ? usual : SHARING_LEADER;
	case CALL_ioctl:
		return ioctl_is_known((uint32_t)arguments[1]) ? usual : SHARING_NONE;
	case CALL_clone:
	case CALL_clone3:
		return spawn_can_be_shared(call) ? usual : SHARING_NONE;
	case CALL_execveat:
		return (int)arguments[0] == AT_FDCWD ? usual : SHARING_NONE;
	default:
		return usual;
	}
}

enum sharing sharing_of(struct member *member, const struct call *call)
{
	enum sharing sharing = sharing_by_arguments(member, call);

	/* Few waits have a timeout, and it does no harm to take a helper's other waits for the program's. */
	if (sharing == SHARING_OWN || (sharing == SHARING_FUTEX && !call->arguments[3]))
		return sharing;
	if (objects_in_loader(call->site) || uses_own_file(member, call) || helper_makes(call))
		return SHARING_OWN;
	/* In a follower, an own descriptor's number may stand for another of the program's too. */
	if (sharing >= SHARING_LEADER)
		member->own_fd = -1;
	return sharing;
}
