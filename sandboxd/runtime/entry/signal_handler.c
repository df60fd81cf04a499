/*
 * The runtime's signal handler. A signal is "forced" if a fault or seccomp raised it: as in the kernel, it then kills
 * the process if it is blocked or ignored.
 */
#include "sandboxd/runtime/entry/signal_handler.h"
#include "base/raw.h"
#include "base_arch.h"
#include "sandboxd/runtime/code/objects.h"
#include "sandboxd/runtime/cpu/cpu.h"
#include "sandboxd/runtime/entry/dispatch.h"
#include "sandboxd/runtime/guards/guards.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/output/message.h"
#include "sandboxd/runtime/signals/actions.h"
#include "sandboxd/runtime/threads/addon.h"
#include "sandboxd/runtime/threads/thread.h"

#include <errno.h>

/* The program's signal masks. They differ only when a call with a temporary mask, such as ppoll, was interrupted. */
struct masks {
	uint64_t in_force, to_restore;
};

static void defer(struct context *context, const siginfo_t *info)
{
	signals_defer(info, context->mask);
	context->mask = ~RESERVED_SIGNALS;
}

/* What the kernel does about a frame that it cannot write or read. */
static void force_segv(void)
{
	signals_hold(&(siginfo_t){.si_signo = SIGSEGV, .si_code = SI_KERNEL}, true);
}

/*
 * Sends the signal again, to arrive once this signal handler has returned, so that a core dump shows the program's
 * context.
 */
static void take_default_action(const siginfo_t *info, bool forced)
{
	long pid = RAW(getpid);

	FOR_EACH_ADDON (addon, die)
		addon->die(info);
	if (SIGNAL_BIT(info->si_signo) & RESERVED_SIGNALS || addons_watch(info->si_signo)) {
		if (pid == 1 && !forced && info->si_code <= 0)
			return;
		if (info->si_signo == SIGSYS && forced)
			sandbox_kill();
		signals_pause_all();
		actions_set_kernel_default(info->si_signo);
	}
	RAW(rt_tgsigqueueinfo, pid, RAW(gettid), info->si_signo, info);
}

/* True if a signal handler of the program's will run. */
static bool deliver(struct context *context, const siginfo_t *info, bool forced, struct masks *masks)
{
	uint64_t bit = SIGNAL_BIT(info->si_signo);
	struct signal_action action = actions_take(info->si_signo);

	FOR_EACH_ADDON (addon, deliver)
		addon->deliver(info);
	if (action_has_signal_handler(&action) && !(forced && masks->in_force & bit)) {
		if (frame_push(context, &action, info, masks->to_restore)) {
			masks->in_force |= action.mask | (action.flags & SA_NODEFER ? 0 : bit);
			masks->to_restore = masks->in_force;
			return true;
		}
		if (info->si_signo != SIGSEGV) {
			force_segv();
			return false;
		}
		forced = true;
	}
	if (forced || action.handler == (uintptr_t)SIG_DFL)
		take_default_action(info, forced);
	if (forced)
		masks->to_restore &= ~bit;
	return false;
}

/*
 * Delivers every waiting signal to a native context, and sets that context's mask. True if a signal handler of the
 * program's will run.
 */
static bool deliver_waiting(struct context *context)
{
	struct thread *thread = thread_self();
	struct thread_signals *signals = &thread->signals;
	struct masks masks;
	bool handled = false;

	masks.to_restore =
	        (signals->deferred.si_signo ? signals->mask_before_deferral : context->mask) | signals->blocked;
	if (signals->returning && !signals->deferred.si_signo && !frame_pop(context, &masks.to_restore))
		force_segv();
	masks.in_force = signals->in_wait ? signals->wait_mask : masks.to_restore;
	signals->returning = signals->in_wait = false;

	if (signals->deferred.si_signo) {
		handled = deliver(context, &signals->deferred, false, &masks);
		signals->deferred.si_signo = 0;
	}
	thread->signal_waits = false;
	for (uint64_t due; (due = signals->held & (signals->forced | ~masks.in_force));) {
		int signal = __builtin_ctzl(due) + 1;
		siginfo_t info = *signals_held_info(signals, signal);
		bool forced = signals->forced & SIGNAL_BIT(signal);

		signals->forced &= ~SIGNAL_BIT(signal);
		__atomic_and_fetch(&signals->held, ~SIGNAL_BIT(signal), __ATOMIC_RELAXED);
		handled |= deliver(context, &info, forced, &masks);
	}
	signals->blocked = masks.to_restore & RESERVED_SIGNALS;
	context->mask = masks.to_restore & ~RESERVED_SIGNALS;
	return handled;
}

/*
 * Only the return from a signal handler can load a whole context, so rt_sigreturn is left for deliver_waiting() to
 * carry out. If a signal comes first, the call starts again after it.
 */
long make_sigreturn(struct call *call)
{
	(void)call;
	thread_self()->signals.returning = true;
	thread_self()->signal_waits = true;
	return CALL_RESTART;
}

static void take_trap(struct context *context, const siginfo_t *info)
{
	struct thread *thread = thread_self();

	if (info->si_arch != CPU_AUDIT_ARCH)
		guards_other_abi(registers_pc(&context->registers) - CPU_CALL_SIZE);
	guards_check_trap(registers_pc(&context->registers) - CPU_CALL_SIZE);
	thread->trapped_calls++;
	/*
	 * Restorers are never rewritten, so every signal handler returns by this trap. Finishing here saves the slow
	 * lane's exit trap.
	 */
	if (info->si_syscall == __NR_rt_sigreturn && dispatch_is_plain(CALL_rt_sigreturn)) {
		thread->signals.returning = true;
		deliver_waiting(context);
	} else {
		context_enter_lane(context, info->si_syscall);
	}
}

static bool is_at(const struct context *context, const char *start, const char *end)
{
	return registers_pc(&context->registers) - (uintptr_t)start < (uintptr_t)end - (uintptr_t)start;
}

static _Noreturn void crash(const struct context *context, const siginfo_t *info)
{
	report_message("signal %d in the runtime, %ld bytes from the gate, for address 0x%lx", info->si_signo,
	               (long)(registers_pc(&context->registers) - (uintptr_t)gate_start), (uintptr_t)info->si_addr);
	sandbox_kill();
}

/* For a signal that found the thread in the runtime. It is kept until the slow lane's exit trap delivers it. */
static void wait_for_lane(struct context *context, siginfo_t *info, bool forced)
{
	if (forced && !is_at(context, gate_start, gate_end))
		crash(context, info);
	if (forced && info->si_signo == SIGSYS) {
		/* A filter from outside the sandbox has trapped the call. */
		if (is_at(context, gate_runtime, gate_end)) {
			registers_set_result(&context->registers, -ENOSYS);
			return;
		}
		info->si_call_addr = (void *)thread_self()->lane.resume;
	}
	/*
	 * Only this signal handler blocks SIGSYS, so the signal has interrupted another run of it, which may be past
	 * its last look at the held signals. To hold this one could lose it, so the kernel keeps it until that run has
	 * returned.
	 */
	if (!forced && context->mask & SIGNAL_BIT(SIGSYS)) {
		context->mask |= SIGNAL_BIT(info->si_signo);
		RAW(rt_sigprocmask, SIG_SETMASK, &context->mask, NULL, sizeof context->mask);
		RAW(rt_tgsigqueueinfo, RAW(getpid), RAW(gettid), info->si_signo, info);
		return;
	}
	if (SIGNAL_BIT(info->si_signo) & RESERVED_SIGNALS)
		signals_hold(info, forced);
	else
		defer(context, info);
	context_interrupt(context);
}

/*
 * A program that single-steps itself gets no SIGTRAP for the runtime's instructions. Each would send it back to the
 * site, and it would never get past the call.
 */
static bool is_runtime_step(uintptr_t pc)
{
	return memory_overlaps_zone(pc, 1) || (sandbox.has_page_zero && pc < page_size) ||
	       objects_native_address(pc) != pc;
}

void signals_receive(int signal, siginfo_t *info, struct context *context)
{
	struct registers *registers = &context->registers;
	bool reserved = SIGNAL_BIT(signal) & RESERVED_SIGNALS;
	bool forced = reserved && info->si_code > 0;
	bool trap = signal == SIGSYS && info->si_code == SIGNAL_FROM_SECCOMP && !is_at(context, gate_start, gate_end);
	uintptr_t pc = registers_pc(registers);

	if (forced && context_fail_copy(context))
		return;
	FOR_EACH_ADDON (addon, take_signal)
		if (addon->take_signal(info, context))
			return;
	if (forced && signal == SIGSEGV && cpu_zpoline_far_call(context))
		return;
	if (signal == SIGTRAP && info->si_code == TRAP_TRACE && is_runtime_step(pc))
		return;
	if (trap && !context_is_exit_trap(context)) {
		take_trap(context, info);
		return;
	}

	enum signal_location where = context_make_native(context);

	if (where == IN_RUNTIME) {
		wait_for_lane(context, info, forced);
		return;
	}
	if (where == IN_PROGRAM)
		context_leave_trampoline(context, objects_native_address(pc));
	/* A signal that the CPU or seccomp raised may name the instruction, and must then name the native one. */
	if (info->si_code > 0 && (uintptr_t)info->si_addr == pc)
		info->si_addr = (void *)registers_pc(registers);

	if (!reserved)
		defer(context, info);
	else if (!trap)
		signals_hold(info, forced);

	bool interrupted = where == AFTER_CALL && registers_result(registers) == -EINTR;

	/* Natively, a signal that is blocked or ignored interrupts nothing. */
	if (!deliver_waiting(context) && interrupted)
		registers_restart(registers, &thread_self()->lane);
}
