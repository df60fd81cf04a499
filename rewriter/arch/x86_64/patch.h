/*
 * How a site is patched on x86-64. The two bytes of `syscall` cannot hold a five-byte jump, and every other instruction
 * must stay a valid branch target. So each patch overwrites one longer instruction nearby, the donor, in one of two
 * ways.
 *
 * A jump: the donor is an instruction of five bytes or more before the site, and becomes the jump. The trampoline
 * repeats the donor and the instructions from there to the site. Those instructions and the site stay as they were, so
 * a branch to one of them still works, and its call meets the trap.
 *
 * A hop: the site becomes a two-byte jump to the last five bytes of the donor, which become the jump to the trampoline.
 * If the donor is padding, its first bytes jump past it. Otherwise the donor is evicted: its first bytes jump to a copy
 * of it in the trampoline.
 */
#pragma once

#include "rewriter/arch/x86_64/decode.h"
#include "rewriter/function_span.h"

enum {
	BREAKPOINT = 0xcc,
	SITE_SIZE = 2,
	SHORT_JUMP_SIZE = 2,
	JUMP_SIZE = 5,
	BRANCH_SIZE = 6,
	DISPATCH_SIZE = 20,
	TRAMPOLINE_ALIGNMENT = 16,
	MOVED_LIMIT = 12,
};

enum patch_kind {
	PATCH_JUMP,
	PATCH_HOP_IN_PADDING,
	PATCH_HOP_IN_EVICTED,
	PATCH_HOP_IN_FILL, /* the donor is the int3 fill between two functions, whose first byte stays */
};

/* Offsets are from rewrite->code. */
struct patch {
	uint8_t *trampoline;
	uint32_t site;
	uint32_t donor; /* the instruction that is overwritten */
	uint8_t kind;   /* enum patch_kind */
	uint8_t donor_length;
	uint8_t moved;      /* how many instructions, from the donor on, the trampoline repeats */
	uint8_t moved_size; /* their size in the trampoline */
};

static inline size_t moved_size(const struct instruction *instruction)
{
	return instruction->flow == FLOW_BRANCH ? BRANCH_SIZE : instruction->length;
}

static inline size_t trampoline_size(const struct patch *patch)
{
	size_t way_back = patch->kind == PATCH_HOP_IN_EVICTED ? JUMP_SIZE : 0;

	return align_up(patch->moved_size + DISPATCH_SIZE + way_back, TRAMPOLINE_ALIGNMENT);
}

/* The offset of a hop's five-byte jump, at the end of the donor. */
static inline uint32_t hop_offset(const struct patch *patch)
{
	return patch->donor + patch->donor_length - JUMP_SIZE;
}

/* Whether the instruction is `mov $number, %eax` or `mov $number, %rax`. */
bool loads_number(const uint8_t *bytes, size_t length, uint32_t *number);

/* For struct cpu. */
size_t x86_drop_false_matches(const uint8_t *code, size_t size, uint32_t *offsets, size_t count);
void x86_emit(struct rewrite *rewrite, const struct rewrite_target *target);
void x86_apply(const struct rewrite *rewrite);
