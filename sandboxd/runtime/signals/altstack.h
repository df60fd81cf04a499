/* The program's alternate signal stack. The kernel's is the thread's own stack, so this one is emulated. */
#pragma once

#include "sandboxd/runtime/signals/signals.h"

/* Where a frame for this action ends, given the first free address of the stack in use. It must start above *lowest. */
uintptr_t altstack_frame_top(const struct signal_action *action, uintptr_t sp, uintptr_t *lowest);

/* What a frame records, what its delivery changes, and what its return puts back. */
void altstack_save(stack_t *saved);
void altstack_entered(void);
void altstack_restore(const stack_t *saved, uintptr_t sp);

bool altstack_holds(uintptr_t sp);

call_maker make_sigaltstack;
