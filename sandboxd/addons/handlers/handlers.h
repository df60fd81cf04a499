/*
 * Handlers: the user's code, which a rule hands calls to. This header has the add-on's state, and the members of its
 * table.
 *
 * A call that a handler lets through is judged again from the start, with that handler's rules left out. So whatever
 * the runtime does for a call, it does in the same way for one that has been through a handler.
 */
#pragma once

#include "sandboxd/runtime/threads/addon.h"

struct handlers_state {
	const struct handler *running; /* whose code, or a detox_ function that it called, is running; or NULL */
	bool holds_lock;
};

static inline struct handlers_state *handlers_state(void)
{
	return ADDON_STATE(thread_self(), handlers, struct handlers_state);
}

/* Loads the policy's handlers and runs their detox_init(), or ends the process. */
void handlers_load(void);

/* The signals by which a handler may crash. If one does, the second function names it and ends the process. */
bool handlers_watch(int signal);
bool handlers_take_signal(const siginfo_t *info, struct context *context);

/* The lock behind detox_lock(). */
void handlers_lock(void);
void handlers_unlock(void);
