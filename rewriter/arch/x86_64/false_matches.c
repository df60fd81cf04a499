/*
 * Drops the matches of 0f 05 that cannot be sites, without looking up their function.
 *
 * Outside the C library, nearly every 0f 05 is part of a displacement or an immediate, and it is slow to learn that by
 * finding and decoding the function. The bytes just before the match are enough. Of any 15 bytes in a row, one starts
 * an instruction. So decode from each of 15 bytes: if none of those sequences has an instruction that starts at the
 * match, the real sequence has none either.
 */
#include "rewriter/arch/x86_64/patch.h"

enum {
	WINDOW = 64 - INSTRUCTION_LIMIT /* so that a 64-bit mask covers the window and its last instruction */
};

/* Decodes only the last of the sequences. For a real site that nearly always settles it, at a fraction of the cost. */
static bool last_sequence_reaches(const uint8_t *window, size_t available)
{
	struct instruction instruction;
	size_t at = INSTRUCTION_LIMIT - 1;

	while (at < WINDOW) {
		size_t length = WINDOW - at + available >= INSTRUCTION_LIMIT ? x86_plain_length(window + at) : 0;

		if (!length && !x86_decode(&instruction, window + at, WINDOW - at + available))
			return false;
		at += length ?: instruction.length;
	}
	return at == WINDOW;
}

static bool may_be_site(const uint8_t *site, size_t available)
{
	const uint8_t *window = site - WINDOW;
	uint64_t starts = (1UL << INSTRUCTION_LIMIT) - 1;
	struct instruction instruction;
	uint32_t number;

	if ((loads_number(site - 5, 5, &number) && number <= UINT16_MAX) || last_sequence_reaches(window, available))
		return true;
	for (unsigned at = 0; at < WINDOW; at++) {
		if (!(starts >> at & 1) || !x86_decode(&instruction, window + at, WINDOW - at + available))
			continue;
		starts |= 1UL << (at + instruction.length);
		/* Code may jump over data. */
		if (instruction.flow == FLOW_JUMP && instruction.displacement > 0 &&
		    span_target(at, &instruction) <= WINDOW)
			starts |= 1UL << span_target(at, &instruction);
	}
	/* If every sequence hit an invalid instruction, data precedes the match and nothing is known, so keep it. */
	return starts >> WINDOW & 1 || !(starts >> WINDOW);
}

size_t x86_drop_false_matches(const uint8_t *code, size_t size, uint32_t *offsets, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
		if (offsets[i] < WINDOW || may_be_site(code + offsets[i], size - offsets[i]))
			offsets[kept++] = offsets[i];
	return kept;
}
