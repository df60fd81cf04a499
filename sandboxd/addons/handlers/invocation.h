/* An invocation: one run of a handler for one call. The handler API knows it as the opaque struct detox_call. */
#pragma once

#include "include/detox/handler.h"
#include "policy/core/eval/handlers.h"
#include "sandboxd/addons/handlers/handlers.h"
#include "sandboxd/runtime/descriptors/temporary.h"
#include "sandboxd/runtime/threads/thread.h"

/* How many handlers one call can go through. */
#define HANDLER_DEPTH 8

struct handler {
	detox_handler *function;
	void *state;
	bool uses_vectors;
	uint32_t number;
	char *base; /* of its file */
};

/* By number; read-only once the program runs. */
extern const struct handler *handlers;

struct detox_call {
	struct call *call; /* as it arrived; call->handled is the previous handler's invocation */
	struct verdict verdict;
	unsigned depth;
	uint64_t arguments[CALL_ARGUMENTS]; /* the arguments to go on with */
	bool goes_on;                       /* make the call once the handler has returned */
	bool exposes_zone;                  /* an argument has been pointed at the handler's memory, in the zone */

	/* For a system call. */
	bool is_system_call;
	struct copies *copies; /* NULL until invocation_request() is first called */
	long error;            /* why the copies could not be made */
	size_t argv_used;

	/* For a hooked function, or a read of the CPU's counter. */
	long (*perform)(struct detox_call *invocation);
	bool yields_stack; /* other code uses the handler's stack while `perform` runs */
};

struct copies {
	struct request request;
	char new_paths[2][PATH_MAX];
};

/* The checked and resolved request of a system call, read at the first asking. NULL if there is none. */
struct request *invocation_request(struct detox_call *invocation);

static inline const struct handler *invocation_handler(const struct detox_call *invocation)
{
	return &handlers[invocation->verdict.result];
}

static inline const char *handler_text(const struct handler *handler, const struct policy_image *policy)
{
	return image_string(policy, image_handler(policy, handler->number)->text);
}

/* Call this whenever control passes from a handler's code to the runtime's. It releases detox_lock(). */
static inline void handler_leave(void)
{
	if (UNLIKELY(handlers_state()->holds_lock))
		detox_unlock();
	handlers_state()->running = NULL;
}

/* Calls the handler's function. If the handler uses vector registers, the caller has saved the program's. */
static inline long invocation_enter(void *context)
{
	struct detox_call *invocation = context;
	const struct handler *handler = invocation_handler(invocation);

	temporaries_end();
	handlers_state()->running = handler;

	long result = handler->function(invocation, handler->state);

	handler_leave();
	return result;
}
