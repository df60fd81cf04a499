/* Takes a system call to its handler, and from there back to the evaluator. */
#include "policy/paths/resolve.h"
#include "sandboxd/runtime/cpu.h"
#include "sandboxd/runtime/descriptors.h"
#include "sandboxd/runtime/foreign.h"
#include "sandboxd/runtime/handlers/invocation.h"
#include "sandboxd/runtime/judge.h"
#include "sandboxd/runtime/report/report.h"
#include "sandboxd/runtime/sandbox.h"

#include <errno.h>
#include <string.h>

#define ARGV_ROOM (8UL << 20) /* the kernel takes at most 6 MiB */

/* The vector comes first in the room, and the strings after it. */
static long copy_argv(struct detox_call *invocation, struct request *request)
{
	char *room = thread_cache(THREAD_CACHE_HANDLER_ARGV, ARGV_ROOM);
	uintptr_t from = request->acts[0].fields[FIELD_execve_argv];
	size_t used = align_up(invocation->argv_used, sizeof(char *));

	if (!room)
		return -ENOMEM;

	const char **argv = (const char **)(room + used), **word = argv;

	do {
		if ((used += sizeof *word) > ARGV_ROOM)
			return -E2BIG;
		*word = NULL;
		if (from && program_read(word, from + (word - argv) * sizeof *word, sizeof *word) < 0)
			return -EFAULT;
	} while (*word++);
	for (word = argv; *word; word++) {
		long length = program_read_string(room + used, (uintptr_t)*word, ARGV_ROOM - used);

		if (length < 0)
			return length == -EFAULT ? length : -E2BIG;
		*word = room + used;
		used += length + 1;
	}
	invocation->argv_used = used;
	invocation->arguments[request->call == CALL_execveat ? 2 : 1] = (uintptr_t)argv;
	request->argv = argv;
	return 0;
}

static long look(struct detox_call *invocation, struct request *request)
{
	struct call call = *invocation->call;

	descriptors_hide(&call);

	long error = request_read(request, call.id, call.arguments, NEED_ALL);

	if (!error && request->acts[0].operation == OP_execve)
		error = copy_argv(invocation, request);
	if (!error && request->path_count)
		error = request_resolve(request);
	if (error)
		return error;
	/* The request holds only the first message. The program sends the rest again. */
	if (call.id == CALL_sendmmsg)
		invocation->arguments[2] = (uint32_t)call.arguments[2] > 0;
	else
		request_use_copies(request, invocation->arguments);
	return 0;
}

struct request *invocation_request(struct detox_call *invocation)
{
	if (invocation->decide && !invocation->copies && !invocation->error) {
		struct copies *all = thread_cache(THREAD_CACHE_HANDLERS, HANDLER_DEPTH * sizeof *all);

		invocation->error = all ? look(invocation, &all[invocation->depth].request) : -ENOMEM;
		temporaries_end();
		invocation->copies = invocation->error ? NULL : &all[invocation->depth];
	}
	return invocation->copies ? &invocation->copies->request : NULL;
}

bool handlers_have_met(const struct call *call, uint32_t handler)
{
	for (; call->handled; call = call->handled->call)
		if (call->handled->verdict.result == handler)
			return true;
	return false;
}

/* The same text leads elsewhere if a link, a folder or a descriptor has been swapped since. */
static bool has_moved(const struct path *shown, const struct path *now)
{
	return shown->directory == now->directory && shown->follow == now->follow &&
	       strcmp(shown->given, now->given) == 0 &&
	       (shown->length != now->length || memcmp(shown->resolved, now->resolved, now->length) != 0);
}

static bool differs(const struct request *shown, const struct request *now)
{
	for (unsigned i = 0; i < smaller(shown->path_count, now->path_count); i++)
		if (has_moved(&shown->paths[i], &now->paths[i]))
			return true;
	/* No other call is given the program's own address again. */
	return now->call == CALL_sendmmsg &&
	       (shown->address.length != now->address.length ||
	        memcmp(&shown->address.bytes, &now->address.bytes, now->address.length) != 0);
}

bool handlers_saw(const struct call *call, const struct request *request, struct verdict *refusal)
{
	for (const struct detox_call *earlier = call->handled; earlier; earlier = earlier->call->handled) {
		if (earlier->copies && differs(&earlier->copies->request, request)) {
			*refusal = (struct verdict){ACTION_ERRNO, REASON_MOVED, earlier->verdict.rule, -EAGAIN};
			return false;
		}
	}
	return true;
}

/* A child would start with the handler's vector registers and thread pointer, and a new pointer would be undone. */
static bool needs_programs_state(enum call_id call)
{
	return call_operations(call)[0] == OP_clone || call == CALL_arch_prctl;
}

static long go_on(struct detox_call *invocation)
{
	struct thread_handlers *state = &thread_self()->handlers;
	bool was_lent = state->lends_memory;
	struct call call = *invocation->call;

	/* The handler could not be shown what a second look might find. */
	if (invocation->error)
		return invocation->error;
	memcpy(call.arguments, invocation->arguments, sizeof call.arguments);
	call.handled = invocation;
	/* A child does not come back here to take it away. */
	if (invocation->lends_memory && !needs_programs_state(call.id))
		state->lends_memory = true;

	long result = handlers_dispatch(&call, policy_plan(sandbox.policy, call.id), invocation->decide);

	state->lends_memory = was_lent;
	return result;
}

long detox_perform(struct detox_call *call)
{
	const struct handler *handler = invocation_handler(call);

	if (call->decide && handler->uses_vectors && needs_programs_state(call->call->id))
		return -EOPNOTSUPP;
	handler_leave(thread_self());

	long result = call->decide ? go_on(call) : call->perform(call);

	temporaries_end();
	thread_self()->handlers.running = handler;
	return result;
}

long detox_deny(struct detox_call *call)
{
	struct verdict verdict = {ACTION_DENY, REASON_RULE, call->verdict.rule, 0};

	report_verdict(call->call, invocation_request(call), verdict);
	return detox_allow(call);
}

/* The verdict on a call whose first judging led to a handler. */
static struct verdict judge_copies(struct detox_call *invocation)
{
	struct request *request = invocation_request(invocation);

	if (!request)
		return (struct verdict){.action = ACTION_ERRNO, .result = invocation->error};

	struct verdict verdict = judge(invocation->call, request);

	if (!verdict_permits(verdict))
		return verdict;
	if (!request->argv)
		return (struct verdict){ACTION_ERRNO, REASON_MOVED, verdict.rule, -EAGAIN};
	report_message("refused to run a script: a handler's rule names its interpreter, but not the script");
	return (struct verdict){ACTION_ERRNO, REASON_MOVED, verdict.rule, -EACCES};
}

long handlers_dispatch(struct call *call, const struct plan *plan, call_handler *decide)
{
	struct detox_call invocation;

	/* Field by field: clearing the whole would take as long as a simple handler does. */
	invocation.call = call;
	invocation.verdict = plan->verdict;
	invocation.depth = call->handled ? call->handled->depth + 1 : 0;
	invocation.goes_on = invocation.lends_memory = invocation.yields_stack = false;
	invocation.decide = decide;
	invocation.copies = NULL;
	invocation.error = 0;
	invocation.argv_used = call->handled ? call->handled->argv_used : 0;
	__builtin_memcpy(invocation.arguments, call->arguments, sizeof call->arguments);

	if (call->handled || !plan->starts_with_handler) {
		struct call attempt = *call;
		long result = decide(&attempt);

		if (result != CALL_HANDLE)
			return result;
		if (invocation.depth == HANDLER_DEPTH) {
			report_message("refused a call that would go through more than %d handlers", HANDLER_DEPTH);
			return -ELOOP;
		}
		invocation.verdict = judge_copies(&invocation);
		if (invocation.error)
			return invocation.error;
	}
	if (sandbox.settings->log != LOG_TO_NOWHERE || invocation.verdict.action != ACTION_HANDLER)
		report_verdict(call, invocation.copies ? &invocation.copies->request : NULL, invocation.verdict);
	if (invocation.verdict.action != ACTION_HANDLER)
		return invocation.verdict.result;

	long result = invocation_handler(&invocation)->uses_vectors ? foreign_call(invocation_enter, &invocation)
	                                                            : invocation_enter(&invocation);

	return invocation.goes_on ? go_on(&invocation) : result;
}
