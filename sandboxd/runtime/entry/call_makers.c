#include "sandboxd/runtime/entry/call_makers.h"

#include "policy/core/eval/image.h"
#include "sandboxd/runtime/cpu/cpu.h"
#include "sandboxd/runtime/descriptors/forward.h"
#include "sandboxd/runtime/descriptors/kept.h"
#include "sandboxd/runtime/descriptors/nofile_limit.h"
#include "sandboxd/runtime/descriptors/proc_listing.h"
#include "sandboxd/runtime/descriptors/temporary.h"
#include "sandboxd/runtime/descriptors/transfer.h"
#include "sandboxd/runtime/entry/signal_handler.h"
#include "sandboxd/runtime/guards/guards.h"
#include "sandboxd/runtime/guards/mappings.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/output/message.h"
#include "sandboxd/runtime/process/program_filter.h"
#include "sandboxd/runtime/process/spawn.h"
#include "sandboxd/runtime/signals/actions.h"
#include "sandboxd/runtime/signals/altstack.h"
#include "sandboxd/runtime/tracer/ptrace_calls.h"

#include <errno.h>
#include <linux/prctl.h>

static long make_prctl(struct call *call)
{
	switch ((int)call->arguments[0]) {
	case PRCTL_IN_DETOX:
		return 1;
	case PR_SET_MM:
		return make_remote_memory(call);
	case PR_SET_SECCOMP:
		return make_seccomp(call);
	case PR_SET_SYSCALL_USER_DISPATCH:
		if (call->arguments[1] == PR_SYS_DISPATCH_OFF)
			return call_forward(call);
		report_message("refused syscall user dispatch: it would intercept detox's system calls too");
		return -EINVAL;
	default:
		return cpu_call_maker(CALL_prctl) ? cpu_call_maker(CALL_prctl)(call) : call_forward(call);
	}
}

call_maker *call_maker_of(enum call_id call)
{
	switch (call) {
	case CALL_rt_sigaction:
		return make_sigaction;
	case CALL_rt_sigprocmask:
		return make_sigprocmask;
	case CALL_rt_sigpending:
		return make_sigpending;
	case CALL_rt_sigtimedwait:
		return make_sigtimedwait;
	case CALL_rt_sigqueueinfo:
	case CALL_rt_tgsigqueueinfo:
		return make_sigqueue;
	case CALL_rt_sigreturn:
		return make_sigreturn;
	case CALL_sigaltstack:
		return make_sigaltstack;
	case CALL_rt_sigsuspend:
	case CALL_ppoll:
	case CALL_pselect6:
	case CALL_epoll_pwait:
	case CALL_epoll_pwait2:
	case CALL_io_pgetevents:
	case CALL_io_uring_enter:
		return make_masked_wait;

	case CALL_fork:
	case CALL_vfork:
	case CALL_clone:
	case CALL_clone3:
		return make_spawn;
	case CALL_exit:
	case CALL_exit_group:
		return make_exit;

	case CALL_mmap:
		return make_mmap;
	case CALL_munmap:
		return make_munmap;
	case CALL_mprotect:
	case CALL_pkey_mprotect:
		return make_mprotect;
	case CALL_mremap:
		return make_mremap;
	case CALL_madvise:
	case CALL_mseal:
	case CALL_remap_file_pages:
		return make_range;
	case CALL_shmat:
		return make_shmat;
	case CALL_process_vm_writev:
	case CALL_process_madvise:
		return make_remote_memory;
	case CALL_ptrace:
		return make_ptrace;
	case CALL_wait4:
		return tracer_is_possible() ? make_wait4 : NULL;
	case CALL_waitid:
		return tracer_is_possible() ? make_waitid : NULL;
	case CALL_ioctl:
		return make_ioctl;

	case CALL_dup2:
	case CALL_dup3:
		return make_dup2;
	case CALL_close: /* without rules on paths, pins are too rare for every close to leave the fast lane */
		return sandbox.policy->judges_paths || sandbox.settings->is_supervised ? make_close : NULL;
	case CALL_getdents:
	case CALL_getdents64:
		return make_listing;
	case CALL_getrlimit:
	case CALL_setrlimit:
	case CALL_prlimit64:
		return make_limit;
	case CALL_close_range:
		return make_close_range;
	case CALL_sendmsg:
	case CALL_sendmmsg:
		return make_send;
	case CALL_pidfd_getfd:
		return make_pidfd_getfd;
	case CALL_unshare:
		return make_unshare;
	case CALL_seccomp:
		return make_seccomp;
	case CALL_prctl:
		return make_prctl;
	default:
		return cpu_call_maker(call);
	}
}

long call_perform(struct call *call)
{
	call_maker *maker = call_maker_of(call->id);

	return maker ? maker(call) : call_forward(call);
}
