/*
 * Packs a patch list into bytes that do not depend on where the code is mapped, and unpacks it again. The runtime hands
 * such lists on across an exec: see sandboxd/abi/patch_lists.h.
 */
#include "rewriter/cpu.h"

#include <errno.h>
#include <string.h>

struct packed {
	uint32_t found, patched, translation_count, island_size;
	int64_t low, high; /* the island's bounds, relative to the start of the code */
	uint8_t patches[];
};

size_t rewrite_packed_size(const struct rewrite *rewrite)
{
	size_t each = rewrite->cpu->packed_patch_size;

	/* A lower bound of zero was clamped at the start of the address space, so it cannot be stored as a distance. */
	return each && rewrite->patched && rewrite->islands->low ? sizeof(struct packed) + rewrite->patched * each : 0;
}

void rewrite_pack(const struct rewrite *rewrite, void *bytes)
{
	struct packed *packed = bytes;

	*packed = (struct packed){
	        .found = rewrite->found,
	        .patched = rewrite->patched,
	        .translation_count = rewrite->translation_count,
	        .island_size = rewrite->islands->size,
	        .low = (int64_t)(rewrite->islands->low - (uintptr_t)rewrite->code),
	        .high = (int64_t)(rewrite->islands->high - (uintptr_t)rewrite->code),
	};
	rewrite->cpu->pack(rewrite, packed->patches);
}

int rewrite_unpack(struct rewrite *rewrite, const struct code *code, struct arena *scratch, const void *bytes)
{
	const struct packed *packed = bytes;
	int64_t start = (int64_t)(uintptr_t)code->start;

	*rewrite = (struct rewrite){
	        .found = packed->found,
	        .patched = packed->patched,
	        .resumes = arena_take(scratch, packed->patched, sizeof *rewrite->resumes),
	        .islands = {{.size = packed->island_size,
	                     .low = start + packed->low > 0 ? start + packed->low : 0,
	                     .high = start + packed->high}},
	        .translation_count = packed->translation_count,
	        .cpu = code->cpu,
	        .code = code->start,
	};
	rewrite->patches = arena_take(scratch, packed->patched, code->cpu->patch_size);
	if (!rewrite->resumes || !rewrite->patches)
		return -ENOMEM;
	code->cpu->unpack(rewrite, packed->patches);
	return 0;
}
