/* Chooses a jump or a hop for each proven site on x86-64. patch.h describes the two. */
#include "rewriter/arch/x86_64/patch.h"

#include "rewriter/arch/x86_64/search.h"

enum {
	PAGE = 4096,
	SHORT_REACH = 127,
	NUMBER_SIGRETURN = 15, /* x86-64's number, also when `detox scan` runs on another CPU */
};

/* A little less than the reach of a 32-bit displacement, so that instruction lengths can be ignored. */
#define LONG_REACH ((uintptr_t)0x7fff0000)

struct chooser {
	struct rewrite *rewrite;
	struct function_span *span;
	uint32_t base; /* the span's offset from rewrite->code */
};

bool loads_number(const uint8_t *bytes, size_t length, uint32_t *number)
{
	if (!(length == 5 && bytes[0] == 0xb8) &&
	    !(length == 7 && bytes[0] == 0x48 && bytes[1] == 0xc7 && bytes[2] == 0xc0))
		return false;
	__builtin_memcpy(number, bytes + length - sizeof *number, sizeof *number);
	return *number <= INT32_MAX;
}

static bool is_restorer(const struct function_span *span, uint32_t site)
{
	uint32_t at, number;

	return span_previous(span, site, &at) && loads_number(span->bytes + at, site - at, &number) &&
	       number == NUMBER_SIGRETURN;
}

static bool in_one_page(const struct function_span *span, uint32_t start, uint32_t end)
{
	return (uintptr_t)(span->bytes + start) / PAGE == (uintptr_t)(span->bytes + end - 1) / PAGE;
}

/*
 * Decodes an instruction that can move to a trampoline. Its displacement is limited so that one island can reach both
 * the code and what the code refers to.
 */
static bool decode_movable(const struct function_span *span, uint32_t at, struct instruction *instruction)
{
	enum {
		FARTHEST = 1 << 29
	};

	return span_decode(span, at, instruction) && instruction->is_movable &&
	       instruction->length == (span->marks[at] & MARK_LENGTH) && instruction->displacement < FARTHEST &&
	       instruction->displacement > -FARTHEST;
}

static void keep_in_reach(struct chooser *chooser, int64_t at)
{
	struct island *island = chooser->rewrite->islands;
	intptr_t address = (intptr_t)chooser->span->bytes + at;

	if (address > (intptr_t)LONG_REACH)
		island->low = larger(island->low, address - LONG_REACH);
	island->high = smaller(island->high, address + LONG_REACH);
}

/* Inserts the patch in the list, which is ordered by site. Its offsets are given from the start of the span. */
static void add_patch(struct chooser *chooser, struct patch patch)
{
	struct rewrite *rewrite = chooser->rewrite;
	struct instruction instruction;
	uint32_t at = patch.donor;

	for (unsigned i = 0; i < patch.moved && span_decode(chooser->span, at, &instruction); i++) {
		keep_in_reach(chooser, span_target(at, &instruction));
		patch.moved_size += moved_size(&instruction);
		at += instruction.length;
	}
	keep_in_reach(chooser, patch.site);
	chooser->span->marks[patch.donor] |= MARK_TAKEN;
	patch.site += chooser->base;
	patch.donor += chooser->base;
	rewrite->islands->size += trampoline_size(&patch);
	rewrite->translation_count +=
	        patch.moved + 1 + (patch.kind != PATCH_JUMP) + (patch.kind == PATCH_HOP_IN_EVICTED);

	size_t position = rewrite->patched++;

	for (; position && rewrite->patches[position - 1].site > patch.site; position--) {
		rewrite->patches[position] = rewrite->patches[position - 1];
		rewrite->resumes[position] = rewrite->resumes[position - 1];
	}
	rewrite->patches[position] = patch;
	rewrite->resumes[position] = (uintptr_t)rewrite->code + patch.site + SITE_SIZE;
}

/*
 * Looks backwards from the site for a donor. It stops at a branch target unless `past_joins` is set, because calls that
 * arrive by that branch would miss the jump and meet the trap.
 */
static bool try_jump(struct chooser *chooser, uint32_t site, bool past_joins)
{
	const struct function_span *span = chooser->span;
	struct instruction instruction;
	uint32_t at = site;

	for (unsigned moved = 1; moved <= MOVED_LIMIT; moved++) {
		if ((!past_joins && (span->marks[at] & (MARK_JOIN | MARK_REFERENCED))) ||
		    !span_previous(span, at, &at) || !decode_movable(span, at, &instruction))
			return false;
		if (instruction.length >= JUMP_SIZE && span_is_free(span, at, instruction.length) &&
		    in_one_page(span, at, site + 1)) {
			add_patch(chooser, (struct patch){.site = site,
			                                  .donor = at,
			                                  .donor_length = instruction.length,
			                                  .moved = moved});
			return true;
		}
	}
	return false;
}

/*
 * The length of the first padding instruction at `start`, or 0. Bytes that control flow does not reach count as padding
 * if they are an assembler's nops, and fill the gap from proven code up to an aligned address.
 */
static uint32_t padding_length(const struct function_span *span, uint32_t start)
{
	enum {
		LEAST_ALIGNMENT = 8
	};
	struct instruction instruction;
	uint32_t at = start, first = 0;

	if (!span_previous(span, start, &at))
		return 0;
	for (at = start; at < span->size && !(span->marks[at] & MARK_LENGTH); at += instruction.length) {
		if (!span_decode(span, at, &instruction) || !x86_is_padding(span->bytes + at, instruction.length))
			return 0;
		first = first ? first : instruction.length;
	}
	return (uintptr_t)(span->bytes + at) % LEAST_ALIGNMENT ? 0 : first;
}

/* Whether int3 bytes, enough of them for a hop, run from the end of proven code at `at` to the end of the span. */
static bool starts_fill(const struct function_span *span, uint32_t at)
{
	for (uint32_t i = at; i < span->size; i++)
		if (span->bytes[i] != BREAKPOINT || (i > at && (span->marks[i] & MARK_LENGTH)))
			return false;
	return span->size - at > JUMP_SIZE && padding_length(span, at);
}

/* The length of the instruction at `at` if it can be the donor for a hop of this kind, or else 0. */
static uint32_t donor_length(const struct function_span *span, uint32_t at, enum patch_kind kind)
{
	uint32_t length = span->marks[at] & MARK_LENGTH;
	struct instruction instruction;

	if (kind == PATCH_HOP_IN_FILL)
		return starts_fill(span, at) ? 1 + JUMP_SIZE : 0;
	if (kind == PATCH_HOP_IN_EVICTED)
		return length >= 2 * JUMP_SIZE && decode_movable(span, at, &instruction) ? length : 0;
	if (!length && (span->bytes[at] == 0x66 || span->bytes[at] == 0x0f))
		length = padding_length(span, at);
	return length >= SHORT_JUMP_SIZE + JUMP_SIZE && x86_is_padding(span->bytes + at, length) ? length : 0;
}

static bool try_hop(struct chooser *chooser, uint32_t site, enum patch_kind kind)
{
	enum {
		LOOK_BACK = SHORT_REACH + INSTRUCTION_LIMIT
	};
	struct function_span *span = chooser->span;
	uint32_t resume = site + SITE_SIZE;

	if (!span_is_free(span, site, SITE_SIZE))
		return false;
	for (uint32_t at = resume - smaller(resume, LOOK_BACK); at < smaller(span->size, resume + SHORT_REACH); at++) {
		uint32_t length = donor_length(span, at, kind);
		struct patch patch = {.site = site,
		                      .donor = at,
		                      .kind = kind,
		                      .donor_length = length,
		                      .moved = kind == PATCH_HOP_IN_EVICTED};
		int32_t distance = (int32_t)(hop_offset(&patch) - resume);

		if (length && distance >= INT8_MIN && distance <= INT8_MAX && span_is_free(span, at, length) &&
		    in_one_page(span, smaller(at, site), larger(at + length, resume))) {
			add_patch(chooser, patch);
			return true;
		}
	}
	return false;
}

/* Jumps are chosen first: each has only one possible donor, which another site's hop might otherwise take. */
static void choose_patches(struct rewrite *rewrite, struct function_span *span, struct site *sites, size_t count)
{
	struct chooser chooser = {rewrite, span, span->bytes - rewrite->code};

	for (struct site *site = sites; site < sites + count; site++) {
		uint32_t at = site->offset - chooser.base;

		if (site->route <= ROUTE_NO_ROOM && is_restorer(span, at))
			site->route = ROUTE_RESTORER;
		else if (site->route == ROUTE_NO_ROOM && try_jump(&chooser, at, false))
			site->route = ROUTE_JUMP;
	}
	for (struct site *site = sites; site < sites + count; site++) {
		uint32_t at = site->offset - chooser.base;

		if (site->route != ROUTE_NO_ROOM)
			continue;
		if (try_hop(&chooser, at, PATCH_HOP_IN_PADDING) || try_hop(&chooser, at, PATCH_HOP_IN_EVICTED) ||
		    try_hop(&chooser, at, PATCH_HOP_IN_FILL))
			site->route = ROUTE_HOP;
		else if (try_jump(&chooser, at, true))
			site->route = ROUTE_PARTIAL;
	}
}

/* A packed patch holds every field but `trampoline`. */
#define PACKED_PATCH_SIZE (offsetof(struct patch, moved_size) + 1 - offsetof(struct patch, site))

static void pack(const struct rewrite *rewrite, uint8_t *bytes)
{
	for (size_t i = 0; i < rewrite->patched; i++, bytes += PACKED_PATCH_SIZE)
		__builtin_memcpy(bytes, (const uint8_t *)&rewrite->patches[i] + offsetof(struct patch, site),
		                 PACKED_PATCH_SIZE);
}

static void unpack(struct rewrite *rewrite, const uint8_t *bytes)
{
	for (size_t i = 0; i < rewrite->patched; i++, bytes += PACKED_PATCH_SIZE) {
		__builtin_memcpy((uint8_t *)&rewrite->patches[i] + offsetof(struct patch, site), bytes,
		                 PACKED_PATCH_SIZE);
		rewrite->resumes[i] = (uintptr_t)rewrite->code + rewrite->patches[i].site + SITE_SIZE;
	}
}

const struct cpu cpu_x86_64 = {
        .elf_machine = EM_X86_64,
        .decode = x86_decode,
        .plain_length = x86_plain_length,
        .follow_fast = x86_follow_fast,
        .is_padding = x86_is_padding,
        .search = x86_search,
        .drop_false_matches = x86_drop_false_matches,
        .mark_far_targets = x86_mark_far_targets,
        .patch_size = sizeof(struct patch),
        .choose_patches = choose_patches,
        .emit = x86_emit,
        .apply = x86_apply,
        .packed_patch_size = PACKED_PATCH_SIZE,
        .pack = pack,
        .unpack = unpack,
};
