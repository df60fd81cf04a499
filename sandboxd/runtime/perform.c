#include "sandboxd/runtime/perform.h"

#include "base/raw.h"
#include "policy/eval/image.h"
#include "sandboxd/runtime/cpu.h"
#include "sandboxd/runtime/descriptors.h"
#include "sandboxd/runtime/descriptors/limit.h"
#include "sandboxd/runtime/descriptors/listing.h"
#include "sandboxd/runtime/exec.h"
#include "sandboxd/runtime/guarding.h"
#include "sandboxd/runtime/mappings.h"
#include "sandboxd/runtime/own_filter.h"
#include "sandboxd/runtime/passing.h"
#include "sandboxd/runtime/report/report.h"
#include "sandboxd/runtime/sandbox.h"
#include "sandboxd/runtime/signals/actions.h"
#include "sandboxd/runtime/signals/altstack.h"
#include "sandboxd/runtime/spawn.h"
#include "sandboxd/runtime/thread.h"
#include "sandboxd/runtime/tracer/calls.h"

#include <errno.h>
#include <linux/prctl.h>

static long handle_prctl(struct call *call)
{
	switch ((int)call->arguments[0]) {
	case PRCTL_IN_DETOX:
		return 1;
	case PR_SET_MM:
		return handle_remote_memory(call);
	case PR_SET_SECCOMP:
		return handle_seccomp(call);
	case PR_SET_SYSCALL_USER_DISPATCH:
		if (call->arguments[1] == PR_SYS_DISPATCH_OFF)
			return call_forward(call);
		report_message("refused syscall user dispatch: it would take the sandbox's own calls");
		return -EINVAL;
	default:
		return cpu_call_handler(CALL_prctl) ? cpu_call_handler(CALL_prctl)(call) : call_forward(call);
	}
}

call_handler *perform_handler(enum call_id call)
{
	switch (call) {
	case CALL_rt_sigaction:
		return handle_sigaction;
	case CALL_rt_sigprocmask:
		return handle_sigprocmask;
	case CALL_rt_sigpending:
		return handle_sigpending;
	case CALL_rt_sigtimedwait:
		return handle_sigtimedwait;
	case CALL_rt_sigqueueinfo:
	case CALL_rt_tgsigqueueinfo:
		return handle_sigqueue;
	case CALL_rt_sigreturn:
		return handle_sigreturn;
	case CALL_sigaltstack:
		return handle_sigaltstack;
	case CALL_rt_sigsuspend:
	case CALL_ppoll:
	case CALL_pselect6:
	case CALL_epoll_pwait:
	case CALL_epoll_pwait2:
	case CALL_io_pgetevents:
	case CALL_io_uring_enter:
		return handle_masked_wait;

	case CALL_fork:
	case CALL_vfork:
	case CALL_clone:
	case CALL_clone3:
		return handle_spawn;
	case CALL_exit:
	case CALL_exit_group:
		return handle_exit;
	case CALL_execve:
	case CALL_execveat:
		return handle_exec;

	case CALL_mmap:
		return handle_mmap;
	case CALL_munmap:
		return handle_munmap;
	case CALL_mprotect:
	case CALL_pkey_mprotect:
		return handle_mprotect;
	case CALL_mremap:
		return handle_mremap;
	case CALL_madvise:
	case CALL_mseal:
	case CALL_remap_file_pages:
		return handle_range;
	case CALL_shmat:
		return handle_shmat;
	case CALL_process_vm_writev:
	case CALL_process_madvise:
		return handle_remote_memory;
	case CALL_ptrace:
		return handle_ptrace;
	case CALL_wait4:
		return tracer_is_possible() ? handle_wait4 : NULL;
	case CALL_waitid:
		return tracer_is_possible() ? handle_waitid : NULL;
	case CALL_ioctl:
		return handle_ioctl;

	case CALL_dup2:
	case CALL_dup3:
		return handle_dup2;
	case CALL_close: /* without rules on paths, pins are too rare for every close to leave the fast lane */
		return sandbox.policy->judges_paths ? handle_close : NULL;
	case CALL_getdents:
	case CALL_getdents64:
		return handle_listing;
	case CALL_getrlimit:
	case CALL_setrlimit:
	case CALL_prlimit64:
		return handle_limit;
	case CALL_close_range:
		return handle_close_range;
	case CALL_sendmsg:
	case CALL_sendmmsg:
		return handle_send;
	case CALL_pidfd_getfd:
		return handle_pidfd_getfd;
	case CALL_unshare:
		return handle_unshare;

	case CALL_seccomp:
		return handle_seccomp;
	case CALL_prctl:
		return handle_prctl;
	default:
		return cpu_call_handler(call);
	}
}

long call_perform(struct call *call)
{
	call_handler *handler = perform_handler(call->id);

	return handler ? handler(call) : call_forward(call);
}

long call_forward(const struct call *call)
{
	temporaries_before_blocking(call->pin);

	long result = gate_forward(call->number, call->arguments);

	temporaries_after_blocking(call->pin);
	return result;
}

long call_substitute(const struct call *call, long number, const uint64_t arguments[CALL_ARGUMENTS])
{
	/* The supervisor would never hear of the substitute. This is the kernel's answer when there is none. */
	if (call->supervised)
		return -ENOSYS;
	if (call->cannot_block && thread_self()->attention)
		return raw_call((long)arguments[0], (long)arguments[1], (long)arguments[2], (long)arguments[3],
		                (long)arguments[4], (long)arguments[5], number);
	if (call->cannot_block)
		return gate_substitute(number, arguments);
	temporaries_before_blocking(call->pin);

	long result = gate_substitute(number, arguments);

	temporaries_after_blocking(call->pin);
	return result;
}
