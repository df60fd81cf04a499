/*
 * Fast paths of the decoder for the commonest instructions. Following control flow through the C library's functions is
 * the slowest part of starting a program.
 */
#include "rewriter/arch/x86_64/decode.h"
#include "rewriter/arch/x86_64/opcodes.h"
#include "rewriter/function_span.h"

/*
 * For each ModRM byte, the size of the operand's encoding, that byte included. It is too small where a SIB byte calls
 * for a displacement, or the operand is relative to rip; plain_length() leaves those to the full decoder.
 */
#define OPERAND_SIZES(size) size, size, size, size, (size) + 1, size, size, size
#define EIGHT_TIMES(...)                                                                                               \
	__VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__
static const uint8_t operand_sizes[256] = {
        EIGHT_TIMES(OPERAND_SIZES(1)),
        EIGHT_TIMES(OPERAND_SIZES(2)),
        EIGHT_TIMES(OPERAND_SIZES(5)),
        EIGHT_TIMES(1, 1, 1, 1, 1, 1, 1, 1),
};

/*
 * Most instructions are a one-byte opcode, perhaps after a REX prefix. This code does not branch on their form, so the
 * CPU has no branch to mispredict.
 */
static inline size_t plain_length(const uint8_t *bytes)
{
	static const uint8_t immediate_sizes[2][8] = {{0, 1, 2, 3, 4, 4, 4, 8}, {0, 1, 2, 3, 4, 4, 8, 8}};
	uint32_t word;

	__builtin_memcpy(&word, bytes, sizeof word);

	unsigned has_rex = (word & 0xf0) == 0x40, is_wide = (word & 0xf8) == 0x48;

	word = has_rex ? word >> 8 : word;

	unsigned form = primary_forms[word & 0xff];
	unsigned operand_mask = -(form >> 3 & 1);
	bool has_no_base = ((word & 0xc700) == 0x0500) | ((word & 0x7c700) == 0x50400);

	if ((form & (ODD | PF | ES | XX)) | (has_no_base & operand_mask))
		return 0;
	return has_rex + 1 + (operand_sizes[word >> 8 & 0xff] & operand_mask) +
	       immediate_sizes[is_wide][form & IMMEDIATE];
}

size_t x86_plain_length(const uint8_t *bytes)
{
	return plain_length(bytes);
}

/*
 * Follows plain instructions, conditional branches, and calls to targets outside the span. It stops at anything else.
 */
uint32_t x86_follow_fast(struct function_span *span, uint32_t start)
{
	const uint8_t *bytes = span->bytes;
	uint8_t *marks = span->marks;
	size_t readable = span->text->bytes + span->text->size - bytes, at = start;
	size_t end = smaller(span->function_size, readable - smaller(readable, INSTRUCTION_LIMIT));

	for (size_t length; at < end && !(marks[at] & MARK_LENGTH); marks[at] |= length, at += length) {
		length = plain_length(bytes + at);
		if (length && at + length <= end)
			continue;

		bool is_near = (bytes[at] & 0xf0) == 0x70, is_call = bytes[at] == 0xe8;
		int32_t displacement;

		length = is_near ? 2 : is_call ? 5 : 6;
		if (!(is_near | is_call | ((bytes[at] == 0x0f) & ((bytes[at + 1] & 0xf0) == 0x80))) ||
		    at + length >= end)
			break;
		__builtin_memcpy(&displacement, bytes + at + (is_near ? 1 : length - 4), sizeof displacement);

		int64_t target = (int64_t)(at + length) + (is_near ? (int8_t)displacement : displacement);

		if (is_call && (span_has(span, target) || marks[at + length] & MARK_REFERENCED))
			break;
		if (span_has(span, target))
			span_join(span, target);
	}
	return at;
}
