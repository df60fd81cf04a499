/*
 * Hooks: rules on a function or on the counter. This is what the rest of the runtime sees of them.
 *
 * A hooked function's first instruction leads to a trampoline, which enters the slow lane as a call with a number that
 * no kernel has. No other instruction is touched.
 */
#pragma once

#include "sandboxd/runtime/call.h"

/* Plus the number of the hooked function; the next one says that a function has returned to its handler. */
#define HOOK_FIRST_NUMBER 0xde80000
#define HOOK_POINT_LIMIT 4096

struct context;
struct loaded;
struct thread;

/* Before any object is loaded. Ends the process if this CPU or host cannot keep the policy's hooks. */
void hooks_start(void);

/* Whether reading the counter traps, which makes the vDSO slower than a call. */
bool hooks_trap_counter(void);

/* For an object that has not run yet, and for one that is gone. Both need objects_lock(). */
void hooks_add(struct loaded *loaded, bool is_private);
void hooks_remove(const struct loaded *loaded);

/* After the program's mprotect. A hook may have replaced a landing pad, so BTI is turned off in its page. */
void hooks_protected(uintptr_t start, size_t size, int protection);

static inline bool hooks_own_number(long number)
{
	return (unsigned long)(number - HOOK_FIRST_NUMBER) <= HOOK_POINT_LIMIT;
}

/* The slow lane for such a number. False if no trampoline has made the call. */
bool hooks_dispatch(struct call *call);

/* For a SIGSEGV in the program: true if it was a hook's trap, and the context can go on. */
bool hooks_take_fault(struct context *context);

/* For a SIGSEGV in a handler: true if it was reading the counter, which no rule keeps from it. */
bool hooks_give_true_count(struct registers *registers);

/* For a stack walk: the return address that a frame would have held had no handler waited for it to return. */
uintptr_t hooks_true_return(uintptr_t address, uintptr_t sp);

/* Frees the handlers that still wait in a thread that ends. */
void hooks_forget(struct thread *thread);
