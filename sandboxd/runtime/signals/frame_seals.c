#include "sandboxd/runtime/signals/frame_seals.h"

#include "guards/sigreturn.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/output/message.h"
#include "sandboxd/runtime/threads/program_memory.h"

#include <errno.h>

/*
 * The kernel only reads a frame, so a signal handler may return from one that has become read-only. Its seal cannot be
 * erased, so it is listed as spent until a signal is delivered at that address again. The list only grows, and so is
 * walked without a lock. In nearly every program it is empty.
 */
static struct spent_frame {
	struct spent_frame *next;
	uintptr_t address; /* 0 if this entry is free */
} * spent_frames;

static struct spent_frame *first_spent(void)
{
	return __atomic_load_n(&spent_frames, __ATOMIC_ACQUIRE);
}

static bool is_spent(uintptr_t frame)
{
	for (struct spent_frame *each = first_spent(); each; each = each->next)
		if (__atomic_load_n(&each->address, __ATOMIC_RELAXED) == frame)
			return true;
	return false;
}

static bool replace(struct spent_frame *entry, uintptr_t old, uintptr_t new)
{
	return __atomic_compare_exchange_n(&entry->address, &old, new, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

static void list_as_spent(uintptr_t frame)
{
	for (struct spent_frame *each = first_spent(); each; each = each->next)
		if (replace(each, 0, frame))
			return;

	struct spent_frame *entry = memory_take(sizeof *entry);

	if (!entry)
		sandbox_fail("cannot remember a read-only signal frame", -ENOMEM);
	*entry = (struct spent_frame){first_spent(), frame};
	while (!__atomic_compare_exchange_n(&spent_frames, &entry->next, entry, true, __ATOMIC_RELEASE,
	                                    __ATOMIC_ACQUIRE))
		;
}

bool seal_frame(uintptr_t frame, uintptr_t seal_at)
{
	uint64_t seal = sigreturn_seal(sandbox.frame_key, frame);

	if (program_write(seal_at, &seal, sizeof seal) < 0)
		return false;
	for (struct spent_frame *each = first_spent(); each; each = each->next)
		replace(each, frame, 0);
	return true;
}

bool seal_spend(uintptr_t frame, uintptr_t seal_at)
{
	const uint64_t erased = 0;
	uint64_t seal;

	if (program_read(&seal, seal_at, sizeof seal) < 0)
		return false;
	if (seal != sigreturn_seal(sandbox.frame_key, frame) || is_spent(frame)) {
		report_message("denied rt_sigreturn: no signal was delivered with the frame at 0x%lx", frame);
		sandbox_kill();
	}
	if (program_write(seal_at, &erased, sizeof erased) < 0)
		list_as_spent(frame);
	return true;
}
