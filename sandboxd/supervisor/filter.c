/*
 * The supervisor's own seccomp filter. With the Landlock ruleset of FLOOR_ON, which it inherits, this bounds what a bug
 * in it could give: it cannot execute, trace, mount, or make any socket but a unix one.
 */
#include "base/raw.h"
#include "base_arch.h"
#include "guards/floor/decision_graph.h"
#include "policy/core/tables/forms.h"
#include "sandboxd/supervisor/state.h"

#include <linux/seccomp.h>
#include <sched.h>

#define ARGUMENT(index) offsetof(struct seccomp_data, args[index])
#define NUMBER offsetof(struct seccomp_data, nr)
#define FILTER_LIMIT 1024

static const uint16_t needed[] = {
        /* Memory, threads and time. */
        CALL_brk,
        CALL_mmap,
        CALL_munmap,
        CALL_mremap,
        CALL_mprotect,
        CALL_madvise,
        CALL_futex,
        CALL_rseq,
        CALL_set_robust_list,
        CALL_exit,
        CALL_exit_group,
        CALL_wait4,
        CALL_getpid,
        CALL_gettid,
        CALL_getsid,
        CALL_getrandom,
        CALL_clock_gettime,
        CALL_clock_nanosleep,
        CALL_restart_syscall,
        CALL_sched_yield,
        CALL_sigaltstack, /* AddressSanitizer gives each thread one */
        /* Giving up a blocked call. */
        CALL_rt_sigaction,
        CALL_rt_sigprocmask,
        CALL_rt_sigreturn,
        CALL_tkill,
        CALL_epoll_ctl,
        CALL_epoll_wait,
        CALL_epoll_pwait,
        CALL_poll,
        CALL_ppoll,
        CALL_pselect6,
        /* Requests, replies and records. */
        CALL_recvmsg,
        CALL_sendmsg,
        CALL_socketpair,
        CALL_shutdown,
        CALL_getsockopt,
        CALL_getsockname,
        CALL_read,
        CALL_write,
        CALL_writev,
        CALL_pread64,
        CALL_pwrite64,
        CALL_lseek,
        CALL_close,
        CALL_fcntl,
        CALL_kcmp,
        /* Resolving paths. */
        CALL_openat,
        CALL_openat2,
        CALL_fstat,
        CALL_newfstatat,
        CALL_statx,
        CALL_fstatfs,
        CALL_readlinkat,
        CALL_faccessat,
        CALL_getdents64,
        /* Becoming like the caller. */
        CALL_setgroups,
        CALL_setresuid,
        CALL_setresgid,
        CALL_setfsuid,
        CALL_setfsgid,
        CALL_capget,
        CALL_capset,
        CALL_prctl,
        CALL_setns,
        CALL_umask,
        CALL_fchdir,
        CALL_chroot,
        CALL_landlock_create_ruleset,
        CALL_landlock_add_rule,
        CALL_landlock_restrict_self,
};

static void allow_calls(decision *by_call)
{
	for (size_t i = 0; i < COUNT(needed); i++)
		by_call[needed[i]] = END_ALLOW;
	for (unsigned call = 1; call < CALL_COUNT; call++) {
		if (!supervisor.given.may_make[call])
			continue;
		by_call[call] = END_ALLOW;
		if (forms[call].style != STYLE_NONE)
			by_call[forms[call].call] = END_ALLOW;
		if (call_implied(call) == OP_connect)
			by_call[CALL_connect] = END_ALLOW;
	}
}

static decision decide(struct decisions *decisions)
{
	const uint32_t namespaces = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC |
	                            CLONE_NEWUTS | CLONE_NEWCGROUP;
	decision by_call[CALL_COUNT] = {0};
	struct decided_range ranges[CALL_NUMBER_LIMIT + 1];
	size_t count = 0;

	allow_calls(by_call);
	by_call[CALL_clone] = decide_bits(decisions, ARGUMENT(0), namespaces, 0, END_ALLOW, END_EPERM);
	by_call[CALL_socket] = decide_bits(decisions, ARGUMENT(0), UINT32_MAX, AF_UNIX, END_ALLOW, END_EPERM);
	/* With this argv the kernel only checks the file. */
	by_call[CALL_execveat] = decide_bits(decisions, ARGUMENT(2) + 4, UINT32_MAX, UINT32_MAX, END_ALLOW, END_EPERM);
	/* A tree, since the kernel runs a new filter once for every number, to learn which it always allows. */
	for (uint32_t number = 0; number <= CALL_NUMBER_LIMIT; number++) {
		enum call_id call = call_from_number(number);
		decision next = call == CALL_UNKNOWN || by_call[call] == END_KILL ? END_ENOSYS : by_call[call];

		if (!count || ranges[count - 1].decision != next)
			ranges[count++] = (struct decided_range){number, next};
	}
	return decide_bits(decisions, offsetof(struct seccomp_data, arch), UINT32_MAX, CPU_AUDIT_ARCH,
	                   decide_by_range(decisions, NUMBER, ranges, count), END_KILL);
}

bool filter_supervisor(void)
{
	struct sock_filter steps[FILTER_LIMIT] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, NUMBER)};
	CLEANUP(decisions_free) struct decisions decisions = {0};
	size_t length = decisions_emit(&decisions, decide(&decisions), NUMBER, steps + 1, FILTER_LIMIT - 1);
	const struct sock_fprog program = {(unsigned short)(length + 1), steps};

	return length && !decisions.out_of_memory &&
	       RAW(seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program) == 0;
}
