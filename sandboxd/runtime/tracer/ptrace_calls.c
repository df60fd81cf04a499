#include "sandboxd/runtime/tracer/ptrace_calls.h"

#include "policy/core/eval/image.h"
#include "sandboxd/runtime/cpu/cpu.h"
#include "sandboxd/runtime/descriptors/forward.h"
#include "sandboxd/runtime/guards/guards.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/output/message.h"
#include "sandboxd/runtime/threads/program_memory.h"
#include "sandboxd/runtime/threads/thread.h"
#include "sandboxd/runtime/tracer/stops.h"
#include "sandboxd/runtime/tracer/tracees.h"

#include <errno.h>
#include <linux/ptrace.h>
#include <signal.h>
#include <sys/wait.h>

/* PTRACE_SYSEMU and PTRACE_SYSEMU_SINGLESTEP, which not every CPU's headers have. */
#define EMULATE_CALLS 31
#define EMULATE_CALLS_AND_STEP 32

bool tracer_is_possible(void)
{
	const struct plan *plan = policy_plan(sandbox.policy, CALL_ptrace);

	return !plan->settled || plan->has_handler || action_permits(plan->verdict.action) || sandbox.settings->audit;
}

static long resume_tracee(struct call *call, int request, int tid)
{
	struct tracee *tracee = tid > 0 ? tracee_get(tid) : NULL;

	if (!tracee)
		return tid > 0 ? -ENOMEM : -ESRCH;
	if (request == PTRACE_SYSCALL && stop_is_in_sandbox(tid))
		stop_explain_runtime();

	const uint64_t *arguments = call->arguments;
	long result = tracee->exec == EXEC_LOADING
	                      ? SUBSTITUTE(call, ptrace, PTRACE_SYSCALL, arguments[1], arguments[2], arguments[3])
	                      : call_forward(call);

	if (result)
		return result;
	tracee->request = request;
	if (tracee->exec == EXEC_REPORTED)
		tracee->exec = EXEC_NONE;
	return 0;
}

long tracer_before_exec(void)
{
	struct thread_signals *signals = &thread_self()->signals;
	long error =
	        signals->traced_from_exec ? gate_forward(__NR_ptrace, (uint64_t[CALL_ARGUMENTS]){PTRACE_TRACEME}) : 0;

	if (!error)
		signals->traced_from_exec = false;
	return error;
}

static bool ends_stepping(uint64_t request)
{
	return request == PTRACE_CONT || request == PTRACE_SYSCALL || request == PTRACE_DETACH;
}

long make_ptrace(struct call *call)
{
	int tid = (int)call->arguments[1];
	struct tracee *tracee = tracee_find(tid);
	long result;

	if (tracee && tracee->hid_steps && ends_stepping(call->arguments[0])) {
		cpu_end_hidden_steps(tid);
		tracee->hid_steps = false;
	}
	switch (call->arguments[0]) {
	case PTRACE_TRACEME:
		if (!thread_self()->is_vfork_child)
			return call_forward(call);
		thread_self()->signals.traced_from_exec = true;
		return 0;
	case PTRACE_CONT:
	case PTRACE_SYSCALL:
	case PTRACE_SINGLESTEP:
		return resume_tracee(call, (int)call->arguments[0], tid);
	case PTRACE_ATTACH:
	case PTRACE_SEIZE:
	case PTRACE_DETACH:
		result = call_forward(call);
		if (!result)
			tracee_forget(tid);
		return result;
	case PTRACE_GETEVENTMSG:
		result = call_forward(call);
		if (result || !tracee || tracee->exec != EXEC_REPORTED)
			return result;
		return program_write(call->arguments[3], &tracee->former_tid, sizeof tracee->former_tid);
	case EMULATE_CALLS:
	case EMULATE_CALLS_AND_STEP:
		if (!stop_is_in_sandbox(tid))
			return call_forward(call);
		report_message("refused PTRACE_SYSEMU: it would intercept detox's system calls too");
		return -EIO;
	default:
		return make_remote_memory(call);
	}
}

long make_wait4(struct call *call)
{
	uintptr_t to = call->arguments[1];
	int status = 0, code;
	long tid;

	call->arguments[1] = (uintptr_t)&status;
	do {
		tid = call_forward(call);
		if (tid <= 0)
			return tid;
		code = status >> 8;
	} while (WIFSTOPPED(status) && stop_absorb((int)tid, &code));
	if (WIFSTOPPED(status))
		status = W_STOPCODE(code);
	else if (!WIFCONTINUED(status))
		tracee_forget((int)tid);
	return to && program_write(to, &status, sizeof status) < 0 ? -EFAULT : tid;
}

long make_waitid(struct call *call)
{
	uintptr_t to = call->arguments[2];
	siginfo_t info = {0};
	long result;

	call->arguments[2] = (uintptr_t)&info;
	do
		result = call_forward(call);
	while (!result && info.si_code == CLD_TRAPPED && stop_absorb(info.si_pid, &info.si_status));
	if (result == CALL_RESTART)
		return result;
	if (info.si_code == CLD_EXITED || info.si_code == CLD_KILLED || info.si_code == CLD_DUMPED)
		tracee_forget(info.si_pid);
	/* The kernel writes the fields up to the status, and does so after an error too. */
	return to && program_write(to, &info, offsetof(siginfo_t, si_status) + sizeof info.si_status) < 0 ? -EFAULT
	                                                                                                  : result;
}
