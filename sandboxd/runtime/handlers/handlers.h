/*
 * Handlers: the user's code, which a rule hands calls to. This is what the rest of the runtime sees of them.
 *
 * A call that a handler lets through is judged again from the start, with that handler's rules left out. So whatever
 * the runtime does for a call, it does in the same way for one that has been through a handler.
 */
#pragma once

#include "policy/eval/eval.h"
#include "sandboxd/runtime/call.h"

/* A result that is never shown to the program: the verdict is a handler's, and the call was not made. */
#define CALL_HANDLE (-601L)

struct thread_handlers {
	const struct handler *running; /* its code, or a function of the interface, is on this thread's stack */
	bool holds_lock;
	bool lends_memory; /* a handler has pointed the call in hand at its own memory, where results must then go */
	struct excursion *excursions; /* hooked functions that a handler waits for, the latest first */
};

/* Loads the policy's handlers and runs their detox_init(), or ends the process. */
void handlers_start(void);

/* For a call whose plan has a handler. `decide` takes a call to its result, or to CALL_HANDLE. */
long handlers_dispatch(struct call *call, const struct plan *plan, call_handler *decide);

/* Whether the call has been through this handler. */
bool handlers_have_met(const struct call *call, uint32_t handler);

/* Whether the request reaches what each handler that let it through was shown. If not, gives the refusal. */
bool handlers_saw(const struct call *call, const struct request *request, struct verdict *refusal);

/* Whether the runtime takes this signal even if the program has no use for it, so as to name a handler that crashes. */
bool handlers_watch(int signal);
/* For a fault while thread_handlers.running is set. */
_Noreturn void handlers_crashed(int signal, uintptr_t pc, uintptr_t address);

/* Around a fork, before any other lock. */
void handlers_lock(void);
void handlers_unlock(void);
