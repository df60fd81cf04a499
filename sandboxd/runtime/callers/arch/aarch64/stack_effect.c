/* Decodes what an AArch64 instruction does to the stack, for risc/epilogue.c. */
#include "sandboxd/runtime/callers/arch/risc/stack_effect.h"

/* Bits 23 and 24 of a pair, and 10 and 11 of a single register, say how it is indexed. */
enum {
	INDEX_AFTER = 1,
	INDEX_BEFORE = 3
};

static void transfers(struct stack_effect *effect, uint32_t word, int32_t offset, unsigned indexing)
{
	effect->registers[0] = bits(word, 0, 5);
	effect->registers[1] = bits(word, 10, 5);
	effect->is_store = !bits(word, 22, 1);
	effect->offset = indexing == INDEX_AFTER ? 0 : offset;
	effect->change = indexing == INDEX_AFTER || indexing == INDEX_BEFORE ? offset : 0;
}

void cpu_stack_effect(struct stack_effect *effect, const uint8_t *code, size_t length)
{
	uint32_t word = word_at(code);
	bool from_stack = bits(word, 5, 5) == REGISTER_SP, to_stack = bits(word, 0, 5) == REGISTER_SP;
	bool is_general = !bits(word, 26, 1);

	(void)length;
	if (from_stack && ((word & 0xfe000000) == 0xa8000000 || (word & 0xfe000000) == 0x6c000000)) { /* ldp, stp */
		transfers(effect, word, signed_bits(word, 15, 7) * 8, bits(word, 23, 2));
		effect->count = is_general ? 2 : 0;
	} else if (from_stack && (word & 0xfba00000) == 0xf8000000) { /* ldr and str with an index, ldur, stur */
		transfers(effect, word, signed_bits(word, 12, 9), bits(word, 10, 2));
		effect->count = is_general;
	} else if (from_stack && (word & 0xff800000) == 0xf9000000) { /* ldr, str */
		transfers(effect, word, (int32_t)bits(word, 10, 12) * 8, 0);
		effect->count = 1;
	} else if (to_stack && (word & 0xbf800000) == 0x91000000) { /* add or sub of a constant, mov */
		int32_t constant = (int32_t)(bits(word, 10, 12) << 12 * bits(word, 22, 1));

		effect->source = bits(word, 5, 5);
		effect->change = bits(word, 30, 1) ? -constant : constant;
	} else if (to_stack && ((word & 0xbfe00000) == 0x8b200000 || (word & 0xff800000) == 0x92000000)) {
		effect->source = SOURCE_UNKNOWN; /* add or sub of a register, and */
	}
	effect->returns = word == 0xd65f03c0 || (word | 0x400) == 0xd65f0fff; /* ret; retaa, retab */
}
