/*
 * guard stack: at the calls that a hijacked program needs, its stack must look like one that calls have built. The
 * stack pointer is checked here; the runtime's walk of the stack checks each return address.
 */
#pragma once

#include "policy/core/tables/calls.h"
#include "policy/core/task/task.h"

/* A thread's stack, as far down as it has been seen to reach. */
struct stack_extent {
	uintptr_t top; /* the stack pointer that the thread started with */
	uintptr_t bottom;
};

/* Whether any use of the call is sensitive, and whether this one is. */
bool stack_guard_watches(enum call_id call);
bool stack_guard_applies(enum call_id call, const uint64_t arguments[CALL_ARGUMENTS]);

/* A stack is all readable from its top down to the pointer; below it comes a guard page or a gap. */
bool stack_guard_holds(const struct task *task, struct stack_extent *stack, uintptr_t sp);
