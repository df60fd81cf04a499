/* The program's signal actions: one table for each of the kernel's. */
#pragma once

#include "sandboxd/runtime/signals/signals.h"

/* `ignored` holds the owned signals that the program starts with ignored. 0 or a negative errno. */
MUST_CHECK int actions_start(uint64_t ignored);

/* The running thread's table, or a copy of it, for a child. NULL if memory is short. */
struct actions *actions_inherit(bool shared);
void actions_release(struct actions *actions);

/* After CLONE_CLEAR_SIGHAND, which has also taken the runtime's handlers. */
void actions_clear_signal_handlers(void);

/* The action for a signal that is being delivered; SA_RESETHAND takes effect. */
struct signal_action actions_take(int signal);
uint64_t actions_ignored(void);

/* Leaves an owned signal to the kernel, to end the process. */
void actions_set_kernel_default(int signal);

/* Around a fork. */
void actions_lock(void);
void actions_unlock(void);

call_maker make_sigaction;

static inline bool action_has_signal_handler(const struct signal_action *action)
{
	return action->handler != (uintptr_t)SIG_DFL && action->handler != (uintptr_t)SIG_IGN;
}
