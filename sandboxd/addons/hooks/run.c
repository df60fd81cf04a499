/*
 * Takes a hooked function's call to its verdict.
 *
 * A handler that runs the function must wait while the program goes on, makes calls and takes signals, all of which
 * use the thread's runtime stack. So it runs at a fixed place on that stack, and what it has there is put aside until
 * the function returns, which it does to a trampoline of ours.
 */
#include "sandboxd/addons/hooks/points.h"
#include "sandboxd/runtime/cpu/foreign.h"
#include "sandboxd/runtime/entry/dispatch.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/output/message.h"

#include <string.h>

/* Leaves room above for the slow lane, and for a signal that finds it copying the handler's stack. */
#define HANDLER_STACK_DEPTH (96UL << 10)

/* One call of a hooked function. */
struct excursion {
	struct detox_call invocation;
	const struct point *point;
	struct call call;
	struct registers at_entry;
	struct registers in_caller; /* as the function leaves them, or would if it returned at once */

	long result;           /* the function's, and then the handler's */
	bool has_run, is_done; /* the function, and the handler */
	uintptr_t runtime_sp, handler_sp;
	void *stack; /* the handler's, while it waits */
	struct excursion *next;
	uintptr_t lowest_sp; /* none from here on waits for a frame below it, so a recursion has nothing to search */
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

static void discard(struct excursion *excursion)
{
	memory_give(excursion->stack, stack_top() - excursion->handler_sp);
	memory_give(excursion, sizeof *excursion);
}

static struct excursion **waiting_at(struct excursion **link, uintptr_t sp)
{
	for (; *link && (*link)->lowest_sp <= sp; link = &(*link)->next)
		if (registers_sp(&(*link)->in_caller) == sp)
			return link;
	return NULL;
}

/* A tail call of one hooked function by another returns to our trampoline twice. */
uintptr_t hooks_true_return(uintptr_t address, uintptr_t sp)
{
	for (struct excursion **link = &hooks_state()->excursions;
	     address == (uintptr_t)cpu_hooks()->returned && (link = waiting_at(link, sp)); link = &(*link)->next)
		address = registers_pc(&(*link)->in_caller);
	return address;
}

static void discard_first(struct excursion **link)
{
	struct excursion *excursion = *link;

	*link = excursion->next;
	discard(excursion);
}

/* Frees the handlers that still wait in a thread that ends. */
static void release(struct thread *thread)
{
	/* A vfork parent releases its child's thread, on whose stack this one's addresses mean nothing. */
	while (thread == thread_self() && hooks_state()->excursions)
		discard_first(&hooks_state()->excursions);
}

static void enter_function(const struct excursion *excursion, uintptr_t return_address)
{
	struct registers *registers = &thread_self()->registers;

	*registers = excursion->at_entry;
	cpu_hooks()->set_arguments(registers, excursion->invocation.arguments);
	registers_set_pc(registers, excursion->point->trampoline.original);
	require(cpu_hooks()->set_return_address(registers, return_address), "its stack cannot be written");
}

static void await_function(struct excursion *excursion)
{
	struct hooks_state *state = hooks_state();
	uintptr_t sp = registers_sp(&excursion->in_caller), returned = (uintptr_t)cpu_hooks()->returned;

	/* Whatever waits for this very frame, and is not our return address, was left behind by a longjmp. */
	if (registers_pc(&excursion->in_caller) != returned)
		for (struct excursion **link = &state->excursions; (link = waiting_at(link, sp));)
			discard_first(link);
	excursion->has_run = true;
	excursion->next = state->excursions;
	excursion->lowest_sp = excursion->next ? smaller(sp, excursion->next->lowest_sp) : sp;
	state->excursions = excursion;
	enter_function(excursion, returned);
}

static long perform(struct detox_call *invocation)
{
	struct excursion *excursion = (struct excursion *)invocation;

	cpu_hooks()->switch_stack(&excursion->handler_sp, excursion->runtime_sp);
	return excursion->result;
}

static void run_handler(void *context)
{
	struct excursion *excursion = context;

	excursion->result = invocation_enter(&excursion->invocation);
	excursion->is_done = true;
	perform(&excursion->invocation);
}

/* Runs the handler until it returns or wants the function run. */
static long advance(void *context)
{
	struct excursion *excursion = context;
	size_t size = stack_top() - excursion->handler_sp;

	if (excursion->stack) {
		memcpy((void *)excursion->handler_sp, excursion->stack, size);
		memory_give(excursion->stack, size);
		excursion->stack = NULL;
		cpu_hooks()->switch_stack(&excursion->runtime_sp, excursion->handler_sp);
	} else {
		cpu_hooks()->start_stack(&excursion->runtime_sp, stack_top(), run_handler, excursion);
	}
	if (!excursion->is_done) {
		size = stack_top() - excursion->handler_sp;
		require((excursion->stack = memory_take(size)), "out of memory");
		memcpy(excursion->stack, (void *)excursion->handler_sp, size);
	}
	return 0;
}

static void finish(const struct excursion *excursion)
{
	if (excursion->invocation.goes_on) {
		enter_function(excursion, registers_pc(&excursion->in_caller));
	} else {
		thread_self()->registers = excursion->in_caller;
		registers_set_result(&thread_self()->registers, excursion->result);
	}
}

/* The call is made again after the signal. Once the function has run, the value may be its own. */
static bool restart(const struct excursion *excursion)
{
	const struct point *point = excursion->point;
	struct thread *thread = thread_self();

	if (excursion->result != CALL_RESTART || !thread->attention || excursion->has_run ||
	    excursion->invocation.goes_on)
		return false;
	thread->registers = excursion->at_entry;
	registers_set_pc(&thread->registers, point->is_patched ? point->entry : (uintptr_t)point->trampoline.start);
	return true;
}

static void resume(struct excursion *excursion)
{
	if (excursion->point->is_resolver) {
		excursion->result =
		        excursion->result ? (long)point_for_resolved(excursion->point, excursion->result) : 0;
		excursion->is_done = true;
	} else if (invocation_handler(&excursion->invocation)->uses_vectors) {
		foreign_call(advance, excursion);
	} else {
		advance(excursion);
	}
	if (!excursion->is_done) {
		await_function(excursion);
		return;
	}
	if (!restart(excursion))
		finish(excursion);
	discard(excursion);
}

static void take_return(struct registers *registers)
{
	struct excursion **link = waiting_at(&hooks_state()->excursions, registers_sp(registers));

	require(link, "it has returned twice, or in another thread or on another stack");

	struct excursion *excursion = *link;

	*link = excursion->next;
	registers_set_pc(registers, registers_pc(&excursion->in_caller));
	excursion->in_caller = *registers;
	excursion->result = registers_result(registers);
	resume(excursion);
}

/* A rule sees the call from the caller's side: its site is the instruction that calls the function. */
static void take_entry(const struct point *point, struct registers *registers)
{
	struct excursion *excursion = memory_take(sizeof *excursion);

	require(excursion, "out of memory");
	excursion->point = point;
	excursion->at_entry = excursion->in_caller = *registers;
	require(cpu_hooks()->return_at_once(&excursion->in_caller), "its stack cannot be read");
	excursion->call.monitor = &runtime_monitor;
	excursion->call.registers = &excursion->in_caller;
	excursion->call.site =
	        hooks_true_return(registers_pc(&excursion->in_caller), registers_sp(&excursion->in_caller)) - 1;
	cpu_hooks()->get_arguments(registers, excursion->call.arguments);
	cpu_hooks()->get_arguments(registers, excursion->invocation.arguments);
	if (point->is_resolver) {
		await_function(excursion);
		return;
	}

	struct verdict verdict = hook_judge(&excursion->call, &point->hooks, &excursion->invocation);

	if (verdict.action == ACTION_HANDLER) {
		excursion->invocation.perform = perform;
		excursion->invocation.yields_stack = true;
		resume(excursion);
		return;
	}
	excursion->invocation.goes_on = verdict.action != ACTION_RETURN;
	excursion->result = verdict.result;
	finish(excursion);
	discard(excursion);
}

static bool take_call(struct call *call)
{
	if ((unsigned long)(call->number - HOOK_FIRST_NUMBER) > HOOK_POINT_LIMIT)
		return false;

	const struct point *point = point_numbered(call->number);
	uintptr_t pc = registers_pc(call->registers);

	if (pc != (point ? point->trampoline.resume : (uintptr_t)cpu_hooks()->returned_resume))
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

	uintptr_t next = point_after_trap(registers_pc(&context->registers));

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
        .true_return = hooks_true_return,
};
