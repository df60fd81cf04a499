/*
 * The linear sweep proves code that control flow from a known function start does not reach: the cases of a switch,
 * exception landing pads, and nearly all of a stripped musl.
 *
 * That the bytes decode is not enough, since a table of data may decode too. A block must also be tied to other code,
 * as the source or the target of a far call or jump. Data seldom passes that test: on x86-64, about once in 2^32 /
 * (size of the code) tries. The other CPUs' displacements are shorter, but there the data must first match all 32 bits
 * of the system call instruction.
 */
#include "rewriter/function_span.h"

#include <string.h>

static bool is_direct(const struct instruction *instruction)
{
	return instruction->reference == REFERS_NEAR || instruction->reference == REFERS_FAR;
}

/* Sets MARK_SWEPT on each instruction. False if one is invalid or crosses `size`, or a branch lands inside one. */
static bool mark_boundaries(struct function_span *span, uint32_t size)
{
	size_t (*plain_length)(const uint8_t *bytes) = span->text->cpu->plain_length;
	struct instruction instruction;
	size_t branches = 0;
	uint32_t at = 0;

	for (; at < size; at += instruction.length) {
		span->marks[at] |= MARK_SWEPT;
		instruction.length =
		        plain_length && size - at >= INSTRUCTION_LIMIT ? plain_length(span->bytes + at) : 0;
		if (instruction.length)
			continue;
		if (!span_decode(span, at, &instruction))
			return false;

		int64_t target = span_target(at, &instruction);

		if (target < 0 || target >= size)
			continue;
		if (instruction.reference == REFERS_OPERAND)
			span->marks[target] |= MARK_REFERENCED;
		else if (is_direct(&instruction))
			span->pending[branches++] = target;
	}
	while (branches)
		if (!(span->marks[span->pending[--branches]] & MARK_SWEPT))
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

static bool is_far_target(const struct function_span *span, uint32_t at)
{
	const struct text_range *text = span->text;
	size_t offset = span->bytes + at - text->bytes;

	return at >= span->function_size && text->far_targets_known &&
	       (text->far_targets[offset / 8] >> offset % 8 & 1);
}

static bool leads_far(const struct function_span *span, uint32_t at, const struct instruction *instruction)
{
	enum {
		SMALL_NUMBER = 16
	}; /* tables are full of small numbers, so those prove nothing */
	uint64_t target = span->bytes - span->text->bytes + span_target(at, instruction);

	return instruction->reference == REFERS_FAR && target < span->text->size &&
	       (instruction->displacement > SMALL_NUMBER || instruction->displacement < -SMALL_NUMBER);
}

/* Proves the block at `start` if a far call or jump ties it to other code. Returns where the next block starts. */
static uint32_t try_block(struct function_span *span, uint32_t start, uint32_t size)
{
	struct instruction instruction;
	bool is_tied = is_far_target(span, start);
	uint32_t at = start;

	do {
		if (!span_decode(span, at, &instruction))
			return size;
		if (at == start && span->text->cpu->is_padding(span->bytes + at, instruction.length))
			return at + instruction.length;
		is_tied |= leads_far(span, at, &instruction);
		at += instruction.length;
	} while (!is_tied && instruction.flow != FLOW_JUMP && instruction.flow != FLOW_END && at < size &&
	         !(span->marks[at] & (MARK_LENGTH | MARK_REFERENCED)) && !is_far_target(span, at));
	if (is_tied)
		span_follow(span, start);
	return at;
}

bool span_sweep(struct function_span *span, uint32_t size)
{
	if (!mark_boundaries(span, size))
		return false;
	if (size > span->function_size)
		find_far_targets(span->text);
	for (uint32_t at = 0; at < size;) {
		uint32_t proven = span->marks[at] & MARK_LENGTH;

		at = proven ? at + proven : try_block(span, at, size);
	}
	return true;
}
