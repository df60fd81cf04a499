/*
 * Takes a hooked function's call to its verdict.
 *
 * A handler that runs the function must wait while the program goes on, makes calls and takes signals, all of which use
 * the thread's runtime stack. So the handler runs at a fixed depth on that stack, and its frames are copied away until
 * the function returns. The function's return address is replaced with hook_returned, which leads back here.
 */
#include "sandboxd/addons/hooks/hook_points.h"
#include "sandboxd/runtime/cpu/foreign.h"
#include "sandboxd/runtime/entry/dispatch.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/output/message.h"

#include <string.h>

/* Leaves room above for the slow lane, and for a signal that finds it copying the handler's stack. */
#define HANDLER_STACK_DEPTH (96UL << 10)

/* One call of a hooked function. */
struct hooked_call {
	struct detox_call invocation;
	const struct hook_point *point;
	struct call call;
	struct registers at_entry;
	struct registers in_caller; /* as the function leaves them, or would if it returned at once */

	long result;           /* the function's, and then the handler's */
	bool has_run, is_done; /* the function has been started; the handler has returned */
	uintptr_t runtime_sp, handler_sp;
	void *stack; /* a copy of the handler's frames, while it waits */
	struct hooked_call *next;
	/* The lowest stack pointer that this or a later entry waits at, which keeps searches short in a recursion. */
	uintptr_t lowest_sp;
};

static uintptr_t stack_top(void)
{
	return align_down((uintptr_t)thread_self() - HANDLER_STACK_DEPTH, 64);
}

static void require(bool condition, const char *what)
{
	if (condition)
		return;
	report_message("cannot go on with a hooked function: %s", what);
	sandbox_kill();
}

static void discard(struct hooked_call *hooked_call)
{
	memory_give(hooked_call->stack, stack_top() - hooked_call->handler_sp);
	memory_give(hooked_call, sizeof *hooked_call);
}

static struct hooked_call **waiting_at(struct hooked_call **link, uintptr_t sp)
{
	for (; *link && (*link)->lowest_sp <= sp; link = &(*link)->next)
		if (registers_sp(&(*link)->in_caller) == sp)
			return link;
	return NULL;
}

/*
 * A loop, since after a tail call from one hooked function to another, the saved return address is hook_returned too.
 */
static uintptr_t true_return(uintptr_t address, uintptr_t sp)
{
	for (struct hooked_call **link = &hooks_state()->waiting_calls;
	     address == (uintptr_t)hook_returned && (link = waiting_at(link, sp)); link = &(*link)->next)
		address = registers_pc(&(*link)->in_caller);
	return address;
}

static void discard_first(struct hooked_call **link)
{
	struct hooked_call *hooked_call = *link;

	*link = hooked_call->next;
	discard(hooked_call);
}

/* Frees the handlers that still wait in a thread that ends. */
static void release(struct thread *thread)
{
	/* A vfork parent releases its child's thread, on whose stack this one's addresses mean nothing. */
	while (thread == thread_self() && hooks_state()->waiting_calls)
		discard_first(&hooks_state()->waiting_calls);
}

static void enter_function(const struct hooked_call *hooked_call, uintptr_t return_address)
{
	struct registers *registers = &thread_self()->registers;

	*registers = hooked_call->at_entry;
	cpu_hooks()->set_arguments(registers, hooked_call->invocation.arguments);
	registers_set_pc(registers, hooked_call->point->trampoline.original);
	require(cpu_hooks()->set_return_address(registers, return_address), "its stack cannot be written");
}

static void await_function(struct hooked_call *hooked_call)
{
	struct hooks_state *state = hooks_state();
	uintptr_t sp = registers_sp(&hooked_call->in_caller), returned = (uintptr_t)hook_returned;

	/* An older call that waits at this very frame was abandoned by a longjmp, unless this is its tail call. */
	if (registers_pc(&hooked_call->in_caller) != returned)
		for (struct hooked_call **link = &state->waiting_calls; (link = waiting_at(link, sp));)
			discard_first(link);
	hooked_call->has_run = true;
	hooked_call->next = state->waiting_calls;
	hooked_call->lowest_sp = hooked_call->next ? smaller(sp, hooked_call->next->lowest_sp) : sp;
	state->waiting_calls = hooked_call;
	enter_function(hooked_call, returned);
}

static long perform(struct detox_call *invocation)
{
	struct hooked_call *hooked_call = (struct hooked_call *)invocation;

	hook_switch_stack(&hooked_call->handler_sp, hooked_call->runtime_sp);
	return hooked_call->result;
}

static void run_handler(void *context)
{
	struct hooked_call *hooked_call = context;

	hooked_call->result = invocation_enter(&hooked_call->invocation);
	hooked_call->is_done = true;
	perform(&hooked_call->invocation);
}

/* Runs the handler until it returns or wants the function run. */
static long advance(void *context)
{
	struct hooked_call *hooked_call = context;
	size_t size = stack_top() - hooked_call->handler_sp;

	if (hooked_call->stack) {
		memcpy((void *)hooked_call->handler_sp, hooked_call->stack, size);
		memory_give(hooked_call->stack, size);
		hooked_call->stack = NULL;
		hook_switch_stack(&hooked_call->runtime_sp, hooked_call->handler_sp);
	} else {
		hook_start_stack(&hooked_call->runtime_sp, stack_top(), run_handler, hooked_call);
	}
	if (!hooked_call->is_done) {
		size = stack_top() - hooked_call->handler_sp;
		require((hooked_call->stack = memory_take(size)), "out of memory");
		memcpy(hooked_call->stack, (void *)hooked_call->handler_sp, size);
	}
	return 0;
}

static void finish(const struct hooked_call *hooked_call)
{
	if (hooked_call->invocation.goes_on) {
		enter_function(hooked_call, registers_pc(&hooked_call->in_caller));
	} else {
		thread_self()->registers = hooked_call->in_caller;
		registers_set_result(&thread_self()->registers, hooked_call->result);
	}
}

/*
 * If the handler returned DETOX_RESTART for a waiting signal, the function is called again after the signal. Not once
 * the function has run, since the value may then be its real result.
 */
static bool restart(const struct hooked_call *hooked_call)
{
	const struct hook_point *point = hooked_call->point;
	struct thread *thread = thread_self();

	if (hooked_call->result != CALL_RESTART || !thread->signal_waits || hooked_call->has_run ||
	    hooked_call->invocation.goes_on)
		return false;
	thread->registers = hooked_call->at_entry;
	registers_set_pc(&thread->registers, point->is_patched ? point->entry : (uintptr_t)point->trampoline.start);
	return true;
}

static void resume(struct hooked_call *hooked_call)
{
	if (hooked_call->point->is_resolver) {
		hooked_call->result = hooked_call->result
		                              ? (long)hook_point_for_resolved(hooked_call->point, hooked_call->result)
		                              : 0;
		hooked_call->is_done = true;
	} else if (invocation_handler(&hooked_call->invocation)->uses_vectors) {
		foreign_call(advance, hooked_call);
	} else {
		advance(hooked_call);
	}
	if (!hooked_call->is_done) {
		await_function(hooked_call);
		return;
	}
	if (!restart(hooked_call))
		finish(hooked_call);
	discard(hooked_call);
}

static void take_return(struct registers *registers)
{
	struct hooked_call **link = waiting_at(&hooks_state()->waiting_calls, registers_sp(registers));

	require(link, "it has returned twice, or in another thread or on another stack");

	struct hooked_call *hooked_call = *link;

	*link = hooked_call->next;
	registers_set_pc(registers, registers_pc(&hooked_call->in_caller));
	hooked_call->in_caller = *registers;
	hooked_call->result = registers_result(registers);
	resume(hooked_call);
}

/* A rule sees the call from the caller's side: its site is the instruction that calls the function. */
static void take_entry(const struct hook_point *point, struct registers *registers)
{
	struct hooked_call *hooked_call = memory_take(sizeof *hooked_call);

	require(hooked_call, "out of memory");
	hooked_call->point = point;
	hooked_call->at_entry = hooked_call->in_caller = *registers;
	require(cpu_hooks()->return_at_once(&hooked_call->in_caller), "its stack cannot be read");
	hooked_call->call.monitor = &runtime_monitor;
	hooked_call->call.registers = &hooked_call->in_caller;
	hooked_call->call.site =
	        true_return(registers_pc(&hooked_call->in_caller), registers_sp(&hooked_call->in_caller)) - 1;
	cpu_hooks()->get_arguments(registers, hooked_call->call.arguments);
	cpu_hooks()->get_arguments(registers, hooked_call->invocation.arguments);
	if (point->is_resolver) {
		await_function(hooked_call);
		return;
	}

	struct verdict verdict = hook_judge(&hooked_call->call, &point->hooks, &hooked_call->invocation);

	if (verdict.action == ACTION_HANDLER) {
		hooked_call->invocation.perform = perform;
		hooked_call->invocation.yields_stack = true;
		resume(hooked_call);
		return;
	}
	hooked_call->invocation.goes_on = verdict.action != ACTION_RETURN;
	hooked_call->result = verdict.result;
	finish(hooked_call);
	discard(hooked_call);
}

static bool take_call(struct call *call)
{
	if ((unsigned long)(call->number - HOOK_FIRST_NUMBER) > HOOK_POINT_LIMIT)
		return false;

	const struct hook_point *point = hook_point_numbered(call->number);
	uintptr_t pc = registers_pc(call->registers);

	if (pc != (point ? point->trampoline.resume : (uintptr_t)hook_returned_resume))
		return false;
	require(cpu_hooks()->restore(call->registers), "its stack cannot be read");
	if (point)
		take_entry(point, call->registers);
	else
		take_return(call->registers);
	__atomic_store_n(&thread_self()->uses_descriptor, false, __ATOMIC_RELEASE);
	return true;
}

static bool take_signal(const siginfo_t *info, struct context *context)
{
	if (info->si_signo != SIGSEGV || info->si_code <= 0)
		return false;
	if (handlers_state()->running)
		return info->si_code == SI_KERNEL && counter_give_true_count(&context->registers);

	uintptr_t next = hook_point_after_trap(registers_pc(&context->registers));

	if (next)
		registers_set_pc(&context->registers, next);
	return next || counter_take_fault(&context->registers);
}

const struct addon hooks_addon = {
        .start = hooks_start,
        .take_entry = take_call,
        .release = release,
        .take_signal = take_signal,
        .code_added = hooks_add,
        .code_removed = hooks_remove,
        .code_protected = hooks_protected,
        .true_return = true_return,
};
