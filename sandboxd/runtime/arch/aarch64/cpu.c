/* The instruction cache, and the records of a signal frame. */
#include "sandboxd/runtime/arch/risc/risc.h"
#include "sandboxd/runtime/program_memory.h"
#include "sandboxd/runtime/sandbox.h"
#include "sandboxd/runtime/thread.h"

#include <errno.h>
#include <string.h>

#define CAPABILITY_BTI (1UL << 17)      /* HWCAP2_BTI */
#define BRANCH_TYPE_CALL 0x800UL        /* PSR_BTYPE_C */
#define STATE_NO_TAG_CHECKS (1UL << 25) /* PSR_TCO_BIT */
#define RECORD_EXTRA 0x45585401U        /* EXTRA_MAGIC */
#define PLAIN_VECTORS_SIZE 528          /* of struct fpsimd_context, which the kernel puts first */
#define PRCTL_SET_SHADOW_STACK 75

/* The start of any record, and for the one that leads on to those that did not fit, where they are. */
struct record {
	uint32_t magic, size;
	uintptr_t extra;
	uint32_t extra_size;
};

static FROZEN bool has_bti;

void cpu_start(uint64_t capabilities)
{
	has_bti = capabilities & CAPABILITY_BTI;
}

/* Signal frames that the runtime builds have no shadow. This is the answer of a CPU without a guarded control stack. */
static long handle_cpu_prctl(struct call *call)
{
	return (int)call->arguments[0] == PRCTL_SET_SHADOW_STACK ? -EINVAL : call_forward(call);
}

call_handler *cpu_call_handler(enum call_id call)
{
	return call == CALL_prctl ? handle_cpu_prctl : NULL;
}

/* Its cache operations reach every core. */
void cpu_clean_code(const uint8_t *start, size_t size)
{
	__builtin___clear_cache((char *)start, (char *)start + size);
}

void cpu_sync_code(void)
{
	__asm__ volatile("isb" : : : "memory");
}

/* The kernel judges the records when it loads them; this only finds their end. */
bool context_measure(uintptr_t context, struct context_extent *extent)
{
	const size_t head = offsetof(struct record, extra), terminator = 16;
	struct record record;

	for (size_t at = offsetof(struct context, records); at + terminator <= sizeof(struct context);
	     at += record.size) {
		if (program_read(&record, context + at, head) < 0)
			return false;
		extent->size = at + head;
		if (record.magic == RECORD_EXTRA) {
			if (program_read(&record, context + at, sizeof record) < 0)
				return false;
			extent->pointer_at = at + head;
			extent->pointee_at = at + record.size + terminator;
			extent->size = extent->pointee_at + record.extra_size;
		}
		if (!record.size || record.magic == RECORD_EXTRA)
			return true;
	}
	return false;
}

void context_clear_padding(struct context *context)
{
	context->padding = 0;
}

bool context_enter_handler(struct context *context, const struct signal_action *action, uintptr_t record)
{
	uint64_t *x = context->registers.x;

	if (program_write(record, &x[REGISTER_FRAME], CPU_FRAME_RECORD_SIZE) < 0)
		return false;
	x[REGISTER_FRAME] = record;
	x[REGISTER_LINK] = action->flags & ACTION_HAS_RESTORER ? action->restorer : thread_self()->lane.restorer;
	registers_set_pc(&context->registers, action->handler);
	x[REGISTER_STATE] = (x[REGISTER_STATE] & ~STATE_NO_TAG_CHECKS) | (has_bti ? BRANCH_TYPE_CALL : 0);
	/* Without the other records, the handler starts as ours did: out of streaming mode, and with no matrix. */
	memset(context->records + PLAIN_VECTORS_SIZE, 0, sizeof(struct record));
	return true;
}
