/* Emulates the program's alternate signal stack, since the real one is the thread's runtime stack. */
#pragma once

#include "sandboxd/runtime/signals/signals.h"

/* Where a frame for this action ends, given the first free address of the stack in use. It must start above *lowest. */
uintptr_t altstack_frame_top(const struct signal_action *action, uintptr_t sp, uintptr_t *lowest);

/* For a signal frame: what it saves of the alternate stack, what its delivery changes, and what its return restores. */
void altstack_save(stack_t *saved);
void altstack_entered(void);
void altstack_restore(const stack_t *saved, uintptr_t sp);

/* Whether the address is on the alternate stack, as that was when a signal was last delivered. */
bool altstack_holds(uintptr_t sp);

call_maker make_sigaltstack;
