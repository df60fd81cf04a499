/* Takes a system call to its handler, and from there back to the evaluator. */
#include "policy/core/request/resolve.h"
#include "sandboxd/addons/handlers/invocation.h"
#include "sandboxd/runtime/cpu/foreign.h"
#include "sandboxd/runtime/descriptors/kept.h"
#include "sandboxd/runtime/descriptors/temporary.h"
#include "sandboxd/runtime/entry/dispatch.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/output/message.h"
#include "sandboxd/runtime/report/report.h"
#include "sandboxd/runtime/threads/outcome.h"
#include "sandboxd/runtime/witness/witness.h"

#include <errno.h>
#include <linux/sched.h>
#include <string.h>

#define ARGV_ROOM (8UL << 20) /* the kernel takes at most 6 MiB */

/* Each handler that the call goes through gets a copy of argv, which follows the previous handler's in one arena. */
static long copy_argv(struct detox_call *invocation, struct request *request)
{
	struct arena arena = {ADDON_CACHE(handlers, 1, ARGV_ROOM), ARGV_ROOM, invocation->argv_used};
	int error = arena.base ? request_read_argv(request, &arena, SIZE_MAX) : -ENOMEM;

	if (error)
		return error == -ENOBUFS ? -E2BIG : error;
	invocation->argv_used = arena.used;
	invocation->arguments[request->paths[0].argument + 1] = (uintptr_t)request->argv;
	return 0;
}

static long look(struct detox_call *invocation, struct request *request)
{
	struct call call = *invocation->call;

	descriptors_hide(&call);

	long error = request_read(request, call.monitor->task, call.id, call.arguments, NEED_ALL);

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
	if (invocation->is_system_call && !invocation->copies && !invocation->error) {
		struct copies *all = ADDON_CACHE(handlers, 0, HANDLER_DEPTH * sizeof *all);

		invocation->error = all ? look(invocation, &all[invocation->depth].request) : -ENOMEM;
		temporaries_end();
		invocation->copies = invocation->error ? NULL : &all[invocation->depth];
	}
	return invocation->copies ? &invocation->copies->request : NULL;
}

static bool has_met(struct witness *witness, uint32_t handler)
{
	for (const struct call *call = ((struct live_witness *)witness)->call; call->handled;
	     call = call->handled->call)
		if (call->handled->verdict.result == handler)
			return true;
	return false;
}

/* The same path leads to another file if a symbolic link, a directory or a descriptor has been swapped meanwhile. */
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
	/*
	 * Only sendmmsg goes on with the program's pointer to the address, so only there can the address have changed.
	 */
	return now->call == CALL_sendmmsg &&
	       (shown->address.length != now->address.length ||
	        memcmp(&shown->address.bytes, &now->address.bytes, now->address.length) != 0);
}

/* Refuses a request that no longer reaches what each handler that let it through was shown. */
static bool judge(struct witness *witness, const struct call *call, const struct request *request,
                  struct verdict *refusal)
{
	witness->has_met = has_met;
	for (const struct detox_call *earlier = call->handled; earlier; earlier = earlier->call->handled) {
		if (earlier->copies && differs(&earlier->copies->request, request)) {
			*refusal = (struct verdict){ACTION_ERRNO, REASON_MOVED, earlier->verdict.rule, -EAGAIN};
			return false;
		}
	}
	return true;
}

/*
 * Calls that cannot be made inside foreign_call(). A child would start with the handler's vector registers and thread
 * pointer, and a thread pointer that arch_prctl sets would be overwritten afterwards.
 */
static bool needs_programs_state(enum call_id call)
{
	return call_operations(call)[0] == OP_clone || call == CALL_arch_prctl;
}

static struct outcome around(struct call *call);

static struct outcome go_on(struct detox_call *invocation)
{
	struct thread *thread = thread_self();
	bool could_write = thread->may_write_zone;
	struct call call = *invocation->call;

	/* The handler was shown no copies. A second reading might succeed, with arguments that it never saw. */
	if (invocation->error)
		return returning(invocation->error);
	memcpy(call.arguments, invocation->arguments, sizeof call.arguments);
	call.handled = invocation;
	/* Not for a clone: the child would not return here, and would keep the permission. */
	if (invocation->exposes_zone && !needs_programs_state(call.id))
		thread->may_write_zone = true;

	struct outcome outcome = around(&call);

	thread->may_write_zone = could_write;
	return outcome;
}

long detox_perform(struct detox_call *call)
{
	const struct handler *handler = invocation_handler(call);

	if (call->is_system_call && handler->uses_vectors && needs_programs_state(call->call->id))
		return -EOPNOTSUPP;
	handler_leave();

	long result = call->is_system_call ? outcome_carry_out(go_on(call)) : call->perform(call);

	temporaries_end();
	handlers_state()->running = handler;
	return result;
}

long detox_deny(struct detox_call *call)
{
	struct verdict verdict = {ACTION_DENY, REASON_RULE, call->verdict.rule, 0};
	struct outcome outcome = monitor_enforce(call->call, invocation_request(call), verdict);

	return outcome.kind == OUTCOME_PERMIT ? detox_allow(call) : outcome_carry_out(outcome);
}

/*
 * Judges the copies that the handler will be shown, after a first judging has led to a handler. If this one permits the
 * call without a handler, something has changed in between, and the call is refused.
 */
static struct verdict judge_copies(struct detox_call *invocation)
{
	struct request *request = invocation_request(invocation);

	if (!request)
		return (struct verdict){.action = ACTION_ERRNO, .result = invocation->error};

	struct verdict verdict = witness_judge(invocation->call, request);

	if (!action_permits(verdict.action))
		return verdict;
	if (!request->argv)
		return (struct verdict){ACTION_ERRNO, REASON_MOVED, verdict.rule, -EAGAIN};
	report_message("refused to run a script: a handler's rule names its interpreter, but not the script");
	return (struct verdict){ACTION_ERRNO, REASON_MOVED, verdict.rule, -EACCES};
}

static struct outcome run(struct detox_call *invocation)
{
	struct request *request = invocation->copies ? &invocation->copies->request : NULL;

	if (invocation->verdict.action != ACTION_HANDLER) {
		struct outcome outcome = monitor_enforce(invocation->call, request, invocation->verdict);

		/* An audit lets a refusal pass, but not this one, since two judgings of the call disagreed. */
		return outcome.kind == OUTCOME_PERMIT ? returning(invocation->verdict.result) : outcome;
	}
	if (runtime_monitor.logs)
		report_verdict(invocation->call, request, invocation->verdict);

	long result = invocation_handler(invocation)->uses_vectors ? foreign_call(invocation_enter, invocation)
	                                                           : invocation_enter(invocation);

	return invocation->goes_on ? go_on(invocation) : outcome_of_making(result);
}

static struct outcome around(struct call *call)
{
	const struct plan *plan = policy_plan(sandbox.policy, call->id);
	struct detox_call invocation;

	/* Field by field: clearing the whole would take as long as a simple handler does. */
	invocation.call = call;
	invocation.verdict = plan->verdict;
	invocation.depth = call->handled ? call->handled->depth + 1 : 0;
	invocation.goes_on = invocation.exposes_zone = invocation.yields_stack = false;
	invocation.is_system_call = true;
	invocation.copies = NULL;
	invocation.error = 0;
	invocation.argv_used = call->handled ? call->handled->argv_used : 0;
	__builtin_memcpy(invocation.arguments, call->arguments, sizeof call->arguments);

	if (call->handled || !plan->starts_with_handler) {
		struct call attempt = *call;
		struct outcome outcome = dispatch_after(ADDON_handlers, &attempt);

		if (outcome.kind != OUTCOME_HANDLER)
			return outcome;
		if (invocation.depth == HANDLER_DEPTH) {
			report_message("refused a call that would go through more than %d handlers", HANDLER_DEPTH);
			return returning(-ELOOP);
		}
		invocation.verdict = judge_copies(&invocation);
		if (invocation.error)
			return returning(invocation.error);
	}
	return run(&invocation);
}

static bool wants(enum call_id call)
{
	return policy_plan(sandbox.policy, call)->has_handler;
}

/*
 * Takes the handlers' lock, so that the child of a fork does not copy it while another thread holds it. In the lock
 * order it comes before the runtime's locks.
 */
static bool before_fork(struct thread *child, uint64_t flags UNUSED)
{
	if (!child)
		handlers_lock();
	return true;
}

static void forked(bool in_child UNUSED, uint64_t flags)
{
	if (!(flags & CLONE_VM))
		handlers_unlock();
}

const struct addon handlers_addon = {
        .ready = handlers_load,
        .wants = wants,
        .around = around,
        .judge = judge,
        .fork = before_fork,
        .forked = forked,
        .watches = handlers_watch,
        .take_signal = handlers_take_signal,
};
