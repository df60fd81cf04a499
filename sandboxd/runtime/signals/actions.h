/*
 * The signal actions that the program has set, which differ from those that the kernel has. There is one table for each
 * of the kernel's tables of actions.
 */
#pragma once

#include "sandboxd/runtime/signals/signals.h"

/* `ignored` holds the reserved signals that the program starts with ignored. 0 or a negative errno. */
MUST_CHECK int actions_start(uint64_t ignored);

/* The running thread's table, or a copy of it, for a child. NULL if memory is short. */
struct actions *actions_inherit(bool shared);
void actions_release(struct actions *actions);

/* After CLONE_CLEAR_SIGHAND, which has also taken the runtime's signal handler. */
void actions_clear_signal_handlers(void);

/* The action for a signal that is being delivered; SA_RESETHAND takes effect. */
struct signal_action actions_take(int signal);
uint64_t actions_ignored(void);
/* Whether a call that the waiting signal has interrupted starts again, and does not fail with EINTR. */
bool actions_restart_call(void);

/* Sets the kernel's action to the default, so that a signal which the runtime normally takes can end the process. */
void actions_set_kernel_default(int signal);

/* Held around a fork, so that the child never copies an action that is half changed. */
void actions_lock(void);
void actions_unlock(void);

call_maker make_sigaction;

static inline bool action_has_signal_handler(const struct signal_action *action)
{
	return action->handler != (uintptr_t)SIG_DFL && action->handler != (uintptr_t)SIG_IGN;
}
