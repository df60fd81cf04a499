/*
 * `guard stack`: at the calls that a hijacked program needs, its stack must look like one that ordinary function calls
 * have built. This module checks the stack pointer. The runtime's stack walk checks each return address.
 */
#pragma once

#include "policy/core/tables/calls.h"
#include "policy/core/task/task.h"

/* A thread's stack, as far down as it has been seen to reach. */
struct stack_extent {
	uintptr_t top; /* the stack pointer that the thread started with */
	uintptr_t bottom;
};

/*
 * stack_guard_watches() says whether the guard checks any use of the call, and stack_guard_applies() whether it checks
 * this one. An open for reading is not checked.
 */
bool stack_guard_watches(enum call_id call);
bool stack_guard_applies(enum call_id call, const uint64_t arguments[CALL_ARGUMENTS]);

/*
 * Whether `sp` lies in the thread's stack. Every page from a stack's top down to its pointer is readable, and below a
 * stack comes a guard page or a gap.
 */
bool stack_guard_holds(const struct task *task, struct stack_extent *stack, uintptr_t sp);
