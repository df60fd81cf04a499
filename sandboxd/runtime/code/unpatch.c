/* Takes back what patch.c did, when the program unmaps, replaces or changes rewritten code. */
#include "base/raw.h"
#include "guards/caller_bitmap.h"
#include "sandboxd/runtime/code/code.h"
#include "sandboxd/runtime/code/islands.h"
#include "sandboxd/runtime/cpu/cpu.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/output/message.h"

#include <sys/mman.h>

#define MADVISE_DONTNEED_LOCKED 24
#define UNDONE (1UL << 63) /* marks a resume address whose page has the file's bytes again */

static uintptr_t site_of(const struct loaded *loaded, size_t index)
{
	return (loaded->resumes[index] & ~UNDONE) - CPU_CALL_SIZE;
}

void patch_forget_sites(const struct loaded *loaded, uintptr_t start, uintptr_t end)
{
	size_t first = 0, count = 0;

	while (first < loaded->resume_count && site_of(loaded, first) < start)
		first++;
	while (first + count < loaded->resume_count && site_of(loaded, first + count) < end)
		count++;

	long error = count ? caller_bitmap_remove(caller_bitmap, loaded->returns + first, count) : 0;

	if (error)
		sandbox_fail("cannot update the caller bitmap", error);
}

/*
 * Each page is reverted only once: after that, any difference from the file was written by the program and must stay.
 * The sites stay in the caller bitmap, since another thread may still be in one of their trampolines.
 */
void patch_undo(struct loaded *loaded, uintptr_t start, uintptr_t end, bool is_copy)
{
	uintptr_t undone = 0;

	for (size_t i = 0; i < loaded->resume_count; i++) {
		uintptr_t page = align_down(site_of(loaded, i), page_size);

		if (page < start || page >= end || loaded->resumes[i] & UNDONE)
			continue;
		if (!is_copy && page != undone && RAW(madvise, page, page_size, MADV_DONTNEED) < 0)
			RAW(madvise, page, page_size, MADVISE_DONTNEED_LOCKED);
		undone = page;
		loaded->resumes[i] |= UNDONE;
	}
}

/*
 * Another thread may be in a call that came by a relay, and must not return through the relay once it is gone. So the
 * relays' island is made inaccessible: that thread faults there, and the runtime resumes it after its site.
 */
void patch_retire_relays(struct loaded *loaded)
{
	const struct island *island = &loaded->islands[FOR_RELAYS];

	if (!loaded->relayed.end)
		return;
	loaded->relayed = (struct bounds){0};
	for (size_t i = 0; i < loaded->resume_count; i++) {
		uintptr_t page = align_down(site_of(loaded, i), page_size);

		if (loaded->returns[i] - (uintptr_t)island->start < island->size)
			patch_undo(loaded, page, page + page_size, false);
	}
	RAW(mprotect, island->start, island->size, PROT_NONE);
}

void patch_release(struct loaded *loaded)
{
	islands_release(loaded);
	memory_give(loaded->translations, loaded->translations_size);
	memory_give(loaded->resumes, loaded->resume_count * sizeof *loaded->resumes);
	memory_give(loaded->returns, loaded->resume_count * sizeof *loaded->returns);
	loaded->translations = NULL;
	loaded->resumes = loaded->returns = NULL;
	loaded->translation_count = loaded->resume_count = 0;
}
