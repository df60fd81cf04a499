/* The extensions of a signal frame, and those that the runtime cannot serve. */
#include "sandboxd/runtime/descriptors/forward.h"
#include "sandboxd/runtime/entry/arch/risc/risc.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/threads/program_memory.h"
#include "sandboxd/runtime/threads/thread.h"

#include <errno.h>
#include <linux/prctl.h>
#include <string.h>

#define EXTENSION_VECTORS 0x53465457U /* RISCV_V_MAGIC */
#define VECTOR_POINTER_AT 48          /* in that extension; the registers follow it */
#define PRCTL_SET_SHADOW_STACK 75
#define PRCTL_SET_LANDING_PADS 80

FROZEN bool has_long_vectors;

void cpu_start(uint64_t capabilities, uint64_t more_capabilities)
{
	(void)more_capabilities;
	has_long_vectors = capabilities >> ('V' - 'A') & 1;
}

/*
 * The runtime's signal frames have no entry on a shadow stack, its code has no landing pads, and its checks of
 * addresses ignore tags. So the program gets the answer of a CPU without those extensions.
 */
static long make_cpu_prctl(struct call *call)
{
	switch ((int)call->arguments[0]) {
	case PRCTL_SET_SHADOW_STACK:
	case PRCTL_SET_LANDING_PADS:
	case PR_SET_TAGGED_ADDR_CTRL:
		return -EINVAL;
	default:
		return call_forward(call);
	}
}

call_maker *cpu_call_maker(enum call_id call)
{
	return call == CALL_prctl ? make_cpu_prctl : NULL;
}

/* The kernel validates the extensions when it loads them; this only finds their end. */
bool context_measure(uintptr_t context, struct context_extent *extent)
{
	struct extension extension;

	for (size_t at = offsetof(struct context, first_extension); at < sizeof(struct context) + CPU_FRAME_ROOM;
	     at += extension.size) {
		if (program_read(&extension, context + at, sizeof extension) < 0)
			return false;
		extent->size = at + sizeof extension;
		if (!extension.size)
			return true;
		if (extension.magic == EXTENSION_VECTORS && extension.size > VECTOR_POINTER_AT + sizeof(uintptr_t)) {
			extent->pointer_at = at + VECTOR_POINTER_AT;
			extent->pointee_at = extent->pointer_at + sizeof(uintptr_t);
		}
	}
	return false;
}

void context_clear_padding(struct context *context)
{
	memset(context->padding, 0, sizeof context->padding);
}

void context_drop_extensions(struct context *context)
{
	(void)context;
}

bool context_enter_signal_handler(struct context *context, const struct signal_action *action, uintptr_t frame_record)
{
	(void)frame_record;
	context->registers.x[REGISTER_LINK] = thread_self()->lane.restorer;
	registers_set_pc(&context->registers, action->handler);
	return true;
}
