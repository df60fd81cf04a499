/* The program's signal frames, laid out as the kernel lays them out. */
#include "sandboxd/runtime/cpu/cpu.h"
#include "sandboxd/runtime/signals/altstack.h"
#include "sandboxd/runtime/signals/frame_seals.h"
#include "sandboxd/runtime/threads/program_memory.h"

#include <string.h>

#define RED_ZONE 128
#define FXSAVE_SIZE 512
#define FLAGS_CLEARED_ON_DELIVERY 0x10500U /* resume, direction, trap */

struct frame {
	uintptr_t restorer;
	struct context context;
	siginfo_t info;
	uint64_t seal; /* outside the context, which a signal handler may replace whole */
};

/* The kernel describes an xsave area in the last 48 bytes of its legacy part. */
static size_t vector_state_size(uintptr_t state)
{
	struct _fpx_sw_bytes description;

	if (!state)
		return 0;
	if (program_read(&description, state + FXSAVE_SIZE - sizeof description, sizeof description) < 0 ||
	    description.magic1 != FP_XSTATE_MAGIC1)
		return FXSAVE_SIZE;
	return description.extended_size;
}

bool frame_push(struct context *context, const struct signal_action *action, const siginfo_t *info, uint64_t mask)
{
	struct registers *registers = &context->registers;
	struct frame frame = {.restorer = action->restorer, .context = *context, .info = *info};
	size_t vector_size = vector_state_size(context->vector_state);
	uintptr_t lowest;
	uintptr_t top = altstack_frame_top(action, registers->rsp - RED_ZONE, &lowest);
	uintptr_t vector_state = align_down(top - vector_size, 64);
	uintptr_t address = align_down(vector_state - sizeof frame, 16) - sizeof frame.restorer;

	/* The kernel skips these words, so they hold what the runtime last had on its stack. */
	memset(frame.context.reserved, 0, sizeof frame.context.reserved);
	altstack_save(&frame.context.stack);
	frame.context.mask = frame.context.old_mask = mask;
	frame.context.vector_state = vector_size ? vector_state : 0;
	if (address <= lowest || !(action->flags & ACTION_HAS_RESTORER) ||
	    copy_bytes(vector_state, context->vector_state, vector_size) < 0 ||
	    program_write(address, &frame, sizeof frame) < 0 ||
	    !seal_frame(address, address + offsetof(struct frame, seal)))
		return false;
	altstack_entered();

	registers->rdi = (uint64_t)info->si_signo;
	registers->rsi = address + offsetof(struct frame, info);
	registers->rdx = address + offsetof(struct frame, context);
	registers->rax = 0;
	registers->rsp = address;
	registers->rip = action->handler;
	registers->rflags &= ~(uint64_t)FLAGS_CLEARED_ON_DELIVERY;
	/* With no vector state to restore, the kernel gives the program's signal handler a clean one. */
	context->vector_state = 0;
	return true;
}

bool frame_pop(struct context *context, uint64_t *mask)
{
	uintptr_t at = context->registers.rsp; /* the signal handler's return has popped the restorer */
	struct context saved;
	uintptr_t frame = at - offsetof(struct frame, context);

	if (program_read(&saved, at, sizeof saved) < 0 || !seal_spend(frame, frame + offsetof(struct frame, seal)))
		return false;

	context->flags = saved.flags;
	context->registers = saved.registers;
	context->segments = saved.segments;
	context->vector_state = saved.vector_state;
	*mask = saved.mask;
	altstack_restore(&saved.stack, saved.registers.rsp);
	return true;
}
