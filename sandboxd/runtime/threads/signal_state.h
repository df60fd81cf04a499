/* What the runtime keeps of one thread's signals. signals/signals.h says why. */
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
	stack_t last_altstack; /* as it was when a handler last started: SS_AUTODISARM forgets it */

	/* A signal that found the thread in the runtime. The kernel blocks the others until it is delivered. */
	siginfo_t deferred;
	uint64_t mask_before_deferral;

	/* The owned signals. */
	uint64_t blocked, held;
	uint64_t forced; /* of those held, the ones that kill if they are blocked or ignored */
	siginfo_t held_info[RESERVED_SIGNAL_COUNT];

	bool in_wait; /* interrupted in a call that has a mask of its own */
	uint64_t wait_mask;

	bool returning; /* rt_sigreturn has been allowed */

	bool traced_from_exec; /* signals do not stop for a tracer yet; see tracer_before_exec() */
};

static inline siginfo_t *signals_held_info(struct thread_signals *signals, int signal)
{
	return &signals->held_info[__builtin_popcountl(RESERVED_SIGNALS & (SIGNAL_BIT(signal) - 1))];
}

/* Makes an owned signal pending for the running thread. */
void signals_hold(const siginfo_t *info, bool forced);

/* Blocks all but the owned signals, for the runtime's sake. Returns what signals_resume() needs. */
uint64_t signals_pause(void);
/* The same for every signal. No copy from the program may be made meanwhile. */
uint64_t signals_pause_all(void);
void signals_resume(uint64_t mask);
