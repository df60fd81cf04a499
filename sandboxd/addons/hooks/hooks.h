/*
 * Hooks: rules on a function or on the CPU's counter. These are members of the add-on's table.
 *
 * A hooked function's first instruction leads to a trampoline, which enters the slow lane as a call with a number that
 * no kernel has. No other instruction is touched.
 */
#pragma once

#include "sandboxd/addons/hooks/call_numbers.h"
#include "sandboxd/runtime/threads/addon.h"

struct hooks_state {
	struct hooked_call *waiting_calls; /* calls whose return a handler waits for, the latest first */
};

static inline struct hooks_state *hooks_state(void)
{
	return ADDON_STATE(thread_self(), hooks, struct hooks_state);
}

/* Before any object is loaded. Ends the process if this CPU or host cannot enforce the policy's hooks. */
void hooks_start(const struct start_stack *stack);

/* For an object that has not run yet, and for one that is gone. Both need objects_lock(). */
void hooks_add(struct loaded *loaded, bool is_private);
void hooks_remove(const struct loaded *loaded);

/* After the program's mprotect. A hook may have replaced a landing pad, so BTI is turned off in its page. */
void hooks_protected(uintptr_t start, size_t size, int protection);
