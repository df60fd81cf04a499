/* The signal state that the runtime keeps for each thread. signals/signals.h says why it is needed. */
#pragma once

#include "runtime_arch.h"

#define SIGNAL_COUNT 64
#define SIGNAL_BIT(signal) (1UL << ((signal)-1))
#define RESERVED_SIGNALS (SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS))
#define RESERVED_SIGNAL_COUNT 3
#define SIGNAL_FROM_SECCOMP 1 /* SYS_SECCOMP, which the C library keeps to itself */

struct thread_signals {
	struct actions *actions;
	stack_t altstack;      /* the program's */
	stack_t last_altstack; /* as it was at the last delivery, after which SS_AUTODISARM clears `altstack` */

	/* A signal that found the thread in the runtime. The kernel blocks the others until it is delivered. */
	siginfo_t deferred;
	uint64_t mask_before_deferral;

	/*
	 * Of the reserved signals: those that the program has blocked, and those that are pending, which the runtime
	 * holds.
	 */
	uint64_t blocked, held;
	uint64_t forced; /* of those held, the ones that kill if they are blocked or ignored */
	siginfo_t held_info[RESERVED_SIGNAL_COUNT];

	bool in_wait; /* interrupted in a call that has a temporary mask, such as ppoll */
	uint64_t wait_mask;

	bool returning; /* rt_sigreturn has been allowed */

	bool traced_from_exec; /* signals do not stop for a tracer yet; see tracer_before_exec() */
};

static inline siginfo_t *signals_held_info(struct thread_signals *signals, int signal)
{
	return &signals->held_info[__builtin_popcountl(RESERVED_SIGNALS & (SIGNAL_BIT(signal) - 1))];
}

/* Makes a reserved signal pending for the running thread. */
void signals_hold(const siginfo_t *info, bool forced);
/* Keeps any other signal for delivery. The caller blocks the rest until then; `mask` is the mask before that. */
void signals_defer(const siginfo_t *info, uint64_t mask);

/* Blocks all but the reserved signals, while the runtime works. Returns the old mask, for signals_resume(). */
uint64_t signals_pause(void);
/* Blocks every signal. No copy from the program may be made meanwhile, since a bad pointer would kill the process. */
uint64_t signals_pause_all(void);
void signals_resume(uint64_t mask);
