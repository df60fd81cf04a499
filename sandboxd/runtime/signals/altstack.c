#include "sandboxd/runtime/signals/altstack.h"

#include "sandboxd/runtime/descriptors/forward.h"
#include "sandboxd/runtime/threads/program_memory.h"
#include "sandboxd/runtime/threads/thread.h"

#include <errno.h>
#include <string.h>

#define AUTODISARM ((int)(1U << 31)) /* SS_AUTODISARM */

static stack_t *program_altstack(void)
{
	return &thread_self()->signals.altstack;
}

static bool in_use(const stack_t *stack, uintptr_t sp)
{
	return !(stack->ss_flags & AUTODISARM) && sp - (uintptr_t)stack->ss_sp - 1 < stack->ss_size;
}

uintptr_t altstack_frame_top(const struct signal_action *action, uintptr_t sp, uintptr_t *lowest)
{
	const stack_t *stack = program_altstack();
	bool entering = action->flags & SA_ONSTACK && stack->ss_size && !in_use(stack, sp);

	*lowest = entering || in_use(stack, sp) ? (uintptr_t)stack->ss_sp : 0;
	return entering ? (uintptr_t)stack->ss_sp + stack->ss_size : sp;
}

bool altstack_holds(uintptr_t sp)
{
	const stack_t *stack = &thread_self()->signals.last_altstack;

	return sp - (uintptr_t)stack->ss_sp - 1 < stack->ss_size;
}

void altstack_save(stack_t *saved)
{
	memcpy(saved, program_altstack(), sizeof *saved);
	if (!saved->ss_size)
		saved->ss_flags |= SS_DISABLE;
}

void altstack_entered(void)
{
	if (program_altstack()->ss_size)
		thread_self()->signals.last_altstack = *program_altstack();
	if (program_altstack()->ss_flags & AUTODISARM)
		memset(program_altstack(), 0, sizeof(stack_t));
}

static int change(const stack_t *wanted, uintptr_t sp)
{
	int mode = wanted->ss_flags & ~AUTODISARM;

	if (in_use(program_altstack(), sp))
		return -EPERM;
	if (mode != 0 && mode != SS_ONSTACK && mode != SS_DISABLE)
		return -EINVAL;
	if (mode != SS_DISABLE && wanted->ss_size < CPU_SMALLEST_SIGNAL_STACK)
		return -ENOMEM;
	/*
	 * Member by member: the program can see the padding, and a temporary's would leak bytes of the runtime's stack.
	 */
	program_altstack()->ss_sp = mode == SS_DISABLE ? NULL : wanted->ss_sp;
	program_altstack()->ss_size = mode == SS_DISABLE ? 0 : wanted->ss_size;
	program_altstack()->ss_flags = wanted->ss_flags;
	return 0;
}

void altstack_restore(const stack_t *saved, uintptr_t sp)
{
	/* The kernel too ignores a failure here. */
	change(saved, sp);
}

/*
 * The real alternate stack is the runtime's and is in use, so the listener of the program's filter can be shown only
 * a query. False if it answered instead of the kernel.
 */
static bool listener_continues(struct call *call, long *result)
{
	stack_t real = {0};

	call->arguments[0] = 0;
	call->arguments[1] = (uintptr_t)&real;
	*result = call_forward(call);
	return !*result && thread_stack_has(thread_self(), (uintptr_t)real.ss_sp + real.ss_size / 2);
}

long make_sigaltstack(struct call *call)
{
	uintptr_t from = call->arguments[0], to = call->arguments[1], sp = registers_sp(call->registers);
	stack_t wanted, old;
	long answer;

	if (call->has_listener && !listener_continues(call, &answer))
		return answer;
	memcpy(&old, program_altstack(), sizeof old);
	old.ss_flags = (old.ss_flags & AUTODISARM) | (!old.ss_size ? SS_DISABLE : in_use(&old, sp) ? SS_ONSTACK : 0);
	if (from) {
		int error = program_read(&wanted, from, sizeof wanted);

		if (!error)
			error = change(&wanted, sp);
		if (error)
			return error;
	}
	return to ? program_write(to, &old, sizeof old) : 0;
}
