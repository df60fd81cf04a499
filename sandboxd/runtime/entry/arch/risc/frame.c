/* The program's signal frames, laid out as the kernel lays them out. */
#include "sandboxd/runtime/entry/arch/risc/risc.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/output/message.h"
#include "sandboxd/runtime/signals/altstack.h"
#include "sandboxd/runtime/signals/frame_seals.h"
#include "sandboxd/runtime/threads/program_memory.h"
#include "sandboxd/runtime/threads/thread.h"

#include <errno.h>

struct frame {
	siginfo_t info;
	struct context context;
};

struct context_head {
	CONTEXT_HEAD;
};

#define VECTORS_AT (offsetof(struct context, registers) + sizeof(struct registers))

static bool measure(uintptr_t context, struct context_extent *extent)
{
	*extent = (struct context_extent){0};
	return context_measure(context, extent) && extent->size <= sizeof(struct context) + CPU_FRAME_ROOM;
}

/* A seal follows the context, which a signal handler may replace whole. */
static size_t seal_offset(const struct context_extent *extent)
{
	return align_up(larger(extent->size, sizeof(struct context)), sizeof(uint64_t));
}

/* Copies all from the offset `start` on. */
static bool copy_context(uintptr_t to, uintptr_t from, size_t start, const struct context_extent *extent)
{
	uintptr_t pointer = to + extent->pointee_at;

	return copy_bytes(to + start, from + start, extent->size - start) == 0 &&
	       (!extent->pointer_at || copy_bytes(to + extent->pointer_at, (uintptr_t)&pointer, sizeof pointer) == 0);
}

struct kept_vectors {
	struct context_extent extent;
	struct context context;
	char room[CPU_FRAME_ROOM];
};

void frame_keep_vectors(struct context *context)
{
	struct kept_vectors *kept = thread_cache(THREAD_CACHE_VECTOR_STATE, sizeof *kept);

	context_clear_padding(context);
	if (!kept || !measure((uintptr_t)context, &kept->extent))
		sandbox_fail("cannot keep a hooked function's vector registers", -ENOMEM);
	copy_context((uintptr_t)&kept->context, (uintptr_t)context, VECTORS_AT, &kept->extent);
	thread_self()->lane.keeps_vectors = true;
	context_drop_extensions(context);
}

/* As in frame_pop(), the context has room to grow. */
void frame_return_vectors(struct context *context)
{
	struct thread *thread = thread_self();
	const struct kept_vectors *kept = thread->caches[THREAD_CACHE_VECTOR_STATE];

	if (thread->lane.keeps_vectors)
		copy_context((uintptr_t)context, (uintptr_t)&kept->context, VECTORS_AT, &kept->extent);
	thread->lane.keeps_vectors = false;
}

bool frame_push(struct context *context, const struct signal_action *action, const siginfo_t *info, uint64_t mask)
{
	struct registers *registers = &context->registers;
	struct context_extent extent;
	uintptr_t lowest;

	context_clear_padding(context);
	if (!measure((uintptr_t)context, &extent))
		return false;

	uintptr_t top = altstack_frame_top(action, registers_sp(registers), &lowest);
	uintptr_t frame_record = align_down(top - CPU_FRAME_RECORD_SIZE, 16);
	uintptr_t copy = align_down(frame_record - seal_offset(&extent) - sizeof(uint64_t), 16);
	uintptr_t address = copy - offsetof(struct frame, context);
	struct context_head head = {.mask = mask};

	altstack_save(&head.stack);
	if (address <= lowest || memory_overlaps_zone(address, top - address) ||
	    program_write(address, info, sizeof *info) < 0 || program_write(copy, &head, sizeof head) < 0 ||
	    !copy_context(copy, (uintptr_t)context, sizeof head, &extent) ||
	    !seal_frame(address, copy + seal_offset(&extent)) ||
	    !context_enter_signal_handler(context, action, frame_record))
		return false;
	altstack_entered();

	registers->x[REGISTER_FIRST] = (uint64_t)info->si_signo;
	registers->x[REGISTER_FIRST + 1] = address;
	registers->x[REGISTER_FIRST + 2] = copy;
	registers_set_sp(registers, address);
	return true;
}

/* The context is the topmost on the thread's stack, so it has CPU_FRAME_ROOM to grow. */
bool frame_pop(struct context *context, uint64_t *mask)
{
	uintptr_t address = registers_sp(&context->registers), copy = address + offsetof(struct frame, context);
	struct context_extent extent;
	struct context_head head;
	struct registers registers;

	if (program_read(&head, copy, sizeof head) < 0 || !measure(copy, &extent) ||
	    !seal_spend(address, copy + seal_offset(&extent)))
		return false;
	if (program_read(&registers, copy + offsetof(struct context, registers), sizeof registers) < 0 ||
	    !copy_context((uintptr_t)context, copy, VECTORS_AT, &extent))
		return false;

	context->registers = registers;
	*mask = head.mask;
	altstack_restore(&head.stack, registers_sp(&registers));
	return true;
}
