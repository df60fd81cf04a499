#include "sandboxd/runtime/threads/signal_state.h"

#include "base/raw.h"
#include "sandboxd/runtime/threads/thread.h"

void signals_hold(const siginfo_t *info, bool forced)
{
	struct thread *thread = thread_self();
	uint64_t bit = SIGNAL_BIT(info->si_signo);

	if (forced || !(thread->signals.held & bit))
		*signals_held_info(&thread->signals, info->si_signo) = *info;
	__atomic_or_fetch(&thread->signals.held, bit, __ATOMIC_RELAXED);
	if (forced)
		thread->signals.forced |= bit;
	thread->signal_waits = true;
}

void signals_defer(const siginfo_t *info, uint64_t mask)
{
	struct thread *thread = thread_self();

	thread->signals.deferred = *info;
	thread->signals.mask_before_deferral = mask;
	thread->signal_waits = true;
}

static uint64_t set_mask(uint64_t mask)
{
	uint64_t old = 0;

	RAW(rt_sigprocmask, SIG_SETMASK, &mask, &old, sizeof mask);
	return old;
}

uint64_t signals_pause(void)
{
	return set_mask(~RESERVED_SIGNALS);
}

uint64_t signals_pause_all(void)
{
	return set_mask(~0UL);
}

void signals_resume(uint64_t mask)
{
	set_mask(mask);
}
