#include "guards/stack.h"

#include "base/kernel.h"

#include <fcntl.h>

#define DEEPEST_STACK (4UL << 30)

bool stack_guard_watches(enum call_id call)
{
	switch (call_spelling(call)->operation) {
	case OP_execve:
	case OP_mmap:
	case OP_mprotect:
	case OP_open:
	case OP_socket:
	case OP_setuid:
	case OP_setreuid:
	case OP_setresuid:
	case OP_setgid:
	case OP_setregid:
	case OP_setresgid:
		return true;
	default:
		return false;
	}
}

bool stack_guard_applies(enum call_id call, const uint64_t arguments[CALL_ARGUMENTS])
{
	/* openat2's flags lie in memory, where another thread could change them, so it is always checked. */
	if (call == CALL_open || call == CALL_openat)
		return arguments[call == CALL_open ? 1 : 2] & (O_ACCMODE | O_CREAT | O_TRUNC);
	return stack_guard_watches(call);
}

bool stack_guard_holds(const struct task *task, struct stack_extent *stack, uintptr_t sp)
{
	char byte;

	if (stack->top - sp > DEEPEST_STACK)
		return false;
	if (!stack->bottom)
		stack->bottom = align_up(stack->top, SMALLEST_PAGE);
	while (sp < stack->bottom && task->read(task, &byte, stack->bottom - 1, 1) == 0)
		stack->bottom -= SMALLEST_PAGE;
	return sp >= stack->bottom;
}
