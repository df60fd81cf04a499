/* Calls that carry a signal mask. The kernel gets it without the reserved signals. */
#include "base/raw.h"
#include "sandboxd/runtime/descriptors/forward.h"
#include "sandboxd/runtime/signals/signals.h"
#include "sandboxd/runtime/threads/program_memory.h"
#include "sandboxd/runtime/threads/thread.h"

#include <errno.h>

#define MASK_SIZE sizeof(uint64_t)
#define URING_WAITS 1U             /* IORING_ENTER_GETEVENTS */
#define URING_EXTENDED_ARGUMENT 8U /* IORING_ENTER_EXT_ARG */

long make_sigprocmask(struct call *call)
{
	struct thread *thread = thread_self();
	struct thread_signals *signals = &thread->signals;
	int how = (int)call->arguments[0];
	uintptr_t from = call->arguments[1], to = call->arguments[2];
	uint64_t wanted = 0, old = 0;

	if (call->arguments[3] != MASK_SIZE)
		return -EINVAL;
	if (from && program_read(&wanted, from, MASK_SIZE) < 0)
		return -EFAULT;

	uint64_t reserved = wanted & RESERVED_SIGNALS;

	wanted &= ~RESERVED_SIGNALS;
	call->arguments[1] = from ? (uintptr_t)&wanted : 0;
	call->arguments[2] = (uintptr_t)&old;

	long error = call_forward(call);

	if (error)
		return error;
	old |= signals->blocked;
	if (from && how == SIG_BLOCK)
		signals->blocked |= reserved;
	else if (from)
		signals->blocked = how == SIG_UNBLOCK ? signals->blocked & ~reserved : reserved;
	if (signals->held & ~signals->blocked)
		thread->signal_waits = true;
	return to ? program_write(to, &old, MASK_SIZE) : 0;
}

long make_sigpending(struct call *call)
{
	uintptr_t to = call->arguments[0];
	uint64_t pending = 0;

	call->arguments[0] = (uintptr_t)&pending;

	long error = call_forward(call);

	pending |= thread_self()->signals.held & thread_self()->signals.blocked;
	return error ? error : program_write(to, &pending, call->arguments[1]);
}

long make_sigtimedwait(struct call *call)
{
	struct thread_signals *signals = &thread_self()->signals;
	uint64_t wanted;

	/*
	 * A reserved signal that arrives during the wait is returned by the kernel. Only one already held needs help.
	 */
	if (call->arguments[3] != MASK_SIZE || program_read(&wanted, call->arguments[0], MASK_SIZE) < 0 ||
	    !(wanted & signals->held))
		return call_forward(call);

	int signal = __builtin_ctzl(wanted & signals->held) + 1;
	siginfo_t info = *signals_held_info(signals, signal);

	__atomic_and_fetch(&signals->held, ~SIGNAL_BIT(signal), __ATOMIC_RELAXED);
	return call->arguments[1] && program_write(call->arguments[1], &info, sizeof info) < 0 ? -EFAULT : signal;
}

/*
 * A signal handler for crashes may pass a fault on by sending itself the same siginfo. That must not be taken for a new
 * fault, which kills if it is blocked. The kernel lets a thread send such a siginfo only to itself.
 */
long make_sigqueue(struct call *call)
{
	const uint64_t *arguments = call->arguments + (call->id == CALL_rt_tgsigqueueinfo);
	int signal = (int)arguments[1];
	siginfo_t info;

	if (signal < 1 || signal > SIGNAL_COUNT || !(SIGNAL_BIT(signal) & RESERVED_SIGNALS) ||
	    program_read(&info, arguments[2], sizeof info) < 0 || info.si_code <= 0 || (int)arguments[0] != RAW(gettid))
		return call_forward(call);
	info.si_signo = signal;
	signals_hold(&info, false);
	return 0;
}

/* Where a call keeps its mask: in an argument, or in the first word of a structure of `words` that one points to. */
struct mask_location {
	unsigned argument, words;
};

static struct mask_location mask_location(const struct call *call)
{
	switch (call->id) {
	case CALL_rt_sigsuspend:
		return (struct mask_location){0, 0};
	case CALL_ppoll:
		return (struct mask_location){3, 0};
	case CALL_pselect6:
	case CALL_io_pgetevents:
		return (struct mask_location){5, 2};
	case CALL_io_uring_enter:
		return (struct mask_location){4, call->arguments[3] & URING_EXTENDED_ARGUMENT ? 3 : 0};
	default:
		return (struct mask_location){4, 0};
	}
}

/* A call that waits under a temporary mask. A signal handler that interrupts it starts from that mask. */
long make_masked_wait(struct call *call)
{
	struct thread *thread = thread_self();
	struct mask_location location = mask_location(call);
	uint64_t structure[3], mask;
	uint64_t *pointer = &call->arguments[location.argument];

	if (call->id == CALL_io_uring_enter && !(call->arguments[3] & URING_WAITS))
		return call_forward(call);
	if (*pointer && location.words && program_read(structure, *pointer, location.words * sizeof *structure) == 0) {
		*pointer = (uintptr_t)structure;
		pointer = &structure[0];
	}
	/* The kernel knows the errno for a mask that cannot be read. */
	if (!*pointer || program_read(&mask, *pointer, MASK_SIZE) < 0)
		return call_forward(call);
	thread->signals.wait_mask = mask;

	long result = -EINTR;

	if (thread->signals.held & ~mask) {
		thread->signal_waits = true;
	} else {
		mask &= ~RESERVED_SIGNALS;
		*pointer = (uintptr_t)&mask;
		result = call_forward(call);
	}
	thread->signals.in_wait = result == -EINTR && thread->signal_waits;
	return result;
}
