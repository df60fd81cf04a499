/* The runtime, and so the gate, is at the same address in every process of the sandbox. */
#include "sandboxd/runtime/tracer/stops.h"

#include "base/raw.h"
#include "sandboxd/runtime/code/lane_table.h"
#include "sandboxd/runtime/cpu/cpu.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/output/message.h"
#include "sandboxd/runtime/threads/signal_state.h"
#include "sandboxd/runtime/tracer/tracees.h"

#include <errno.h>
#include <linux/ptrace.h>
#include <sys/uio.h>

#define CALL_STOP (SIGTRAP | 0x80) /* under PTRACE_O_TRACESYSGOOD; without it, a plain SIGTRAP */
#define EXEC_STOP (SIGTRAP | PTRACE_EVENT_EXEC << 8)

struct stop {
	struct tracee *tracee;
	siginfo_t signal;
	struct ptrace_syscall_info call; /* has the instruction pointer at every kind of stop */
};

static long read_memory(int tid, void *to, uintptr_t from, size_t size)
{
	const struct iovec local = {to, size}, remote = {(void *)from, size};

	return RAW(process_vm_readv, tid, &local, 1, &remote, 1, 0);
}

/* A tracee that is not dumpable cannot be read. It is assumed to be inside, as a tracer seldom has one from outside. */
bool stop_is_in_sandbox(int tid)
{
	uintptr_t settings = (uintptr_t)sandbox.settings;

	return read_memory(tid, &settings, (uintptr_t)&sandbox.settings, sizeof settings) != -EFAULT &&
	       settings == (uintptr_t)sandbox.settings;
}

void stop_explain_runtime(void)
{
	static uint32_t was_said;

	if (!__atomic_exchange_n(&was_said, true, __ATOMIC_RELAXED))
		report_message(
		        "a tracer inside the sandbox finds detox's runtime at /proc/PID/exe, and sees system calls as "
		        "detox makes them; `detox trace` shows them as the program makes them");
}

static bool is_in_gate(const struct stop *stop)
{
	return stop->call.instruction_pointer - (uintptr_t)gate_start < (uintptr_t)gate_end - (uintptr_t)gate_start;
}

static bool is_in_runtime(const struct stop *stop)
{
	return memory_overlaps_zone(stop->call.instruction_pointer, 1);
}

static bool resume(const struct tracee *tracee, int signal)
{
	RAW(ptrace, tracee->exec == EXEC_LOADING ? PTRACE_SYSCALL : tracee->request, tracee->tid, 0, signal);
	return true;
}

static void set_stop_code(const struct stop *stop, int code)
{
	siginfo_t signal = stop->signal;

	signal.si_code = code;
	RAW(ptrace, PTRACE_SETSIGINFO, stop->tracee->tid, 0, &signal);
}

/*
 * PTRACE_GET_SYSCALL_INFO describes the call only if the stop's code has the PTRACE_O_TRACESYSGOOD bit, so this sets
 * the bit for a moment.
 */
static void describe_call(struct stop *stop)
{
	if (stop->signal.si_code == CALL_STOP)
		return;
	set_stop_code(stop, CALL_STOP);
	RAW(ptrace, PTRACE_GET_SYSCALL_INFO, stop->tracee->tid, sizeof stop->call, &stop->call);
	set_stop_code(stop, stop->signal.si_code);
}

/*
 * At the kernel's exec event only the runtime is mapped, but a tracer expects to find the program and set breakpoints.
 * So the event is held back until the program is loaded.
 */
static bool hold_exec_back(const struct stop *stop)
{
	struct tracee *tracee = stop->tracee;

	RAW(ptrace, PTRACE_GETEVENTMSG, tracee->tid, 0, &tracee->former_tid);
	if (tracee->former_tid != (unsigned long)tracee->tid)
		tracee_forget((int)tracee->former_tid);
	tracee->hides_exit = false;
	tracee->exec = EXEC_LOADING;
	return resume(tracee, 0);
}

/*
 * The last call of the runtime's start sets the program's signal mask. Its entry is reported as the exec event, and its
 * exit, with 0, then passes for the exec's.
 */
static bool absorb_loading(const struct stop *stop, int *code)
{
	if (stop->call.op != PTRACE_SYSCALL_INFO_ENTRY || stop->call.entry.nr != __NR_rt_sigprocmask ||
	    stop->call.entry.args[0] != SIG_SETMASK || !stop->call.entry.args[2])
		return resume(stop->tracee, 0);
	stop->tracee->exec = EXEC_REPORTED;
	*code = EXEC_STOP;
	set_stop_code(stop, EXEC_STOP);
	return false;
}

/* A call from outside the gate is not made but trapped, and comes again from the gate. */
static bool absorb_call(const struct stop *stop)
{
	struct tracee *tracee = stop->tracee;
	uint32_t number = (uint32_t)stop->call.entry.nr;
	bool hidden = tracee->hides_exit;

	if (stop->call.op == PTRACE_SYSCALL_INFO_ENTRY && is_in_gate(stop))
		hidden = number == __NR_rt_sigreturn;
	else if (stop->call.op == PTRACE_SYSCALL_INFO_ENTRY)
		hidden = (sandbox.settings->guard_caller || !lane_forwards(number)) && stop_is_in_sandbox(tracee->tid);
	tracee->hides_exit = hidden && stop->call.op == PTRACE_SYSCALL_INFO_ENTRY;
	return hidden && resume(tracee, 0);
}

/* To the tracer, a trampoline and the runtime are one step. A trampoline is recognised by being unreadable. */
static bool absorb_step(const struct stop *stop)
{
	struct tracee *tracee = stop->tracee;
	char byte;
	bool hidden =
	        is_in_runtime(stop) || (read_memory(tracee->tid, &byte, stop->call.instruction_pointer, 1) == -EFAULT &&
	                                stop_is_in_sandbox(tracee->tid));

	tracee->hid_steps |= hidden;
	return hidden && resume(tracee, 0);
}

static bool absorb_sigtrap(struct stop *stop, int *code)
{
	const struct tracee *tracee = stop->tracee;
	bool is_call = stop->signal.si_code == CALL_STOP || stop->signal.si_code == SIGTRAP;
	/* AArch64 reports a step over a system call as a signal from no process. */
	bool is_sent = stop->signal.si_code < 0 || (stop->signal.si_code == SI_USER && stop->signal.si_pid);

	/* Without PTRACE_O_TRACEEXEC an exec sends SIGTRAP, which stays blocked until the program is loaded. */
	if ((*code == EXEC_STOP || is_sent) && is_in_runtime(stop))
		stop_explain_runtime();
	if (*code == EXEC_STOP)
		return is_in_runtime(stop) && hold_exec_back(stop);
	if (tracee->exec != EXEC_LOADING && tracee->request == PTRACE_SINGLESTEP)
		return !is_sent && absorb_step(stop);
	if (!is_call)
		return false;
	describe_call(stop);
	return tracee->exec == EXEC_LOADING ? absorb_loading(stop, code) : absorb_call(stop);
}

/*
 * A SIGSYS from the gate comes from the program's filter, and is shown. A fault in the runtime is a copy through a bad
 * pointer, and is hidden.
 */
static bool absorb_signal(const struct stop *stop, int signal)
{
	bool hidden = signal == SIGSYS ? stop->signal.si_code == SIGNAL_FROM_SECCOMP && !is_in_gate(stop) &&
	                                         stop_is_in_sandbox(stop->tracee->tid)
	                               : stop->signal.si_code > 0 && is_in_runtime(stop);

	return hidden && resume(stop->tracee, signal);
}

bool stop_absorb(int tid, int *code)
{
	bool is_sigtrap = *code == SIGTRAP || *code == CALL_STOP || *code == EXEC_STOP;
	struct stop stop = {0};

	if (!is_sigtrap && *code != SIGSYS && *code != SIGSEGV && *code != SIGBUS)
		return false;
	/* These fail if the tracee has been killed, or is another thread's. */
	if (RAW(ptrace, PTRACE_GETSIGINFO, tid, 0, &stop.signal) < 0 ||
	    RAW(ptrace, PTRACE_GET_SYSCALL_INFO, tid, sizeof stop.call, &stop.call) < 0)
		return false;
	stop.tracee = tracee_get(tid);
	if (!stop.tracee)
		return false;
	/* WNOWAIT leaves a stop to be reported again. */
	if (stop.tracee->exec == EXEC_REPORTED) {
		*code = EXEC_STOP;
		return false;
	}
	return is_sigtrap ? absorb_sigtrap(&stop, code) : absorb_signal(&stop, *code);
}
