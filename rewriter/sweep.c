/*
 * Proves code that no known function start leads to: the cases of a switch, landing pads, and nearly all of a stripped
 * musl. That the bytes decode is not enough, since a table may. A block must also be tied to the code around it by a
 * far displacement, to it or from it, which data seldom matches: on x86-64, about once in 2^32 / (size of the code)
 * tries. The other CPUs' displacements are shorter, but there data must first match all 32 bits of the site.
 */
#include "rewriter/region.h"

#include <string.h>

static bool is_direct(const struct instruction *instruction)
{
	return instruction->reference == REFERS_NEAR || instruction->reference == REFERS_FAR;
}

static bool mark_boundaries(struct region *region, uint32_t size)
{
	size_t (*plain_length)(const uint8_t *bytes) = region->text->cpu->plain_length;
	struct instruction instruction;
	size_t branches = 0;
	uint32_t at = 0;

	for (; at < size; at += instruction.length) {
		region->marks[at] |= MARK_SWEPT;
		instruction.length =
		        plain_length && size - at >= INSTRUCTION_LIMIT ? plain_length(region->bytes + at) : 0;
		if (instruction.length)
			continue;
		if (!region_decode(region, at, &instruction))
			return false;

		int64_t target = region_target(at, &instruction);

		if (target < 0 || target >= size)
			continue;
		if (instruction.reference == REFERS_OPERAND)
			region->marks[target] |= MARK_REFERENCED;
		else if (is_direct(&instruction))
			region->pending[branches++] = target;
	}
	while (branches)
		if (!(region->marks[region->pending[--branches]] & MARK_SWEPT))
			return false;
	return at == size;
}

static void find_far_targets(struct text_range *text)
{
	if (!text->far_targets || text->far_targets_known)
		return;
	memset(text->far_targets, 0, text->size / 8 + 1);
	text->cpu->mark_far_targets(text->cpu, text->bytes, text->size, text->far_targets);
	if (text->entry < text->size)
		text->far_targets[text->entry / 8] |= 1 << text->entry % 8;
	text->far_targets_known = true;
}

static bool is_far_target(const struct region *region, uint32_t at)
{
	const struct text_range *text = region->text;
	size_t offset = region->bytes + at - text->bytes;

	return at >= region->function_size && text->far_targets_known &&
	       (text->far_targets[offset / 8] >> offset % 8 & 1);
}

static bool leads_far(const struct region *region, uint32_t at, const struct instruction *instruction)
{
	enum {
		SMALL_NUMBER = 16
	}; /* tables are full of these */
	uint64_t target = region->bytes - region->text->bytes + region_target(at, instruction);

	return instruction->reference == REFERS_FAR && target < region->text->size &&
	       (instruction->displacement > SMALL_NUMBER || instruction->displacement < -SMALL_NUMBER);
}

/* Proves the block at `start` if it is tied to other code. Returns where the next one starts. */
static uint32_t try_block(struct region *region, uint32_t start, uint32_t size)
{
	struct instruction instruction;
	bool is_tied = is_far_target(region, start);
	uint32_t at = start;

	do {
		if (!region_decode(region, at, &instruction))
			return size;
		if (at == start && region->text->cpu->is_padding(region->bytes + at, instruction.length))
			return at + instruction.length;
		is_tied |= leads_far(region, at, &instruction);
		at += instruction.length;
	} while (!is_tied && instruction.flow != FLOW_JUMP && instruction.flow != FLOW_END && at < size &&
	         !(region->marks[at] & (MARK_LENGTH | MARK_REFERENCED)) && !is_far_target(region, at));
	if (is_tied)
		region_follow(region, start);
	return at;
}

bool region_sweep(struct region *region, uint32_t size)
{
	if (!mark_boundaries(region, size))
		return false;
	if (size > region->function_size)
		find_far_targets(region->text);
	for (uint32_t at = 0; at < size;) {
		uint32_t proven = region->marks[at] & MARK_LENGTH;

		at = proven ? at + proven : try_block(region, at, size);
	}
	return true;
}
