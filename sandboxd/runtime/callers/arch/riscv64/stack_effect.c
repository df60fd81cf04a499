/* Decodes what a RISC-V instruction does to the stack, for risc/epilogue.c. */
#include "sandboxd/runtime/callers/arch/risc/stack_effect.h"

#include "rewriter/arch/riscv64/encoding.h"

static void transfers(struct stack_effect *effect, uint32_t which, bool is_store, int32_t offset)
{
	effect->count = 1;
	effect->registers[0] = which;
	effect->is_store = is_store;
	effect->offset = offset;
}

static void compressed_effect(struct stack_effect *effect, uint32_t half)
{
	uint32_t first = bits(half, 7, 5), second = bits(half, 2, 5);

	if ((half & 0xe003) == 0x6002) /* c.ldsp */
		transfers(effect, first, false,
		          (int32_t)(bits(half, 12, 1) << 5 | bits(half, 5, 2) << 3 | bits(half, 2, 3) << 6));
	else if ((half & 0xe003) == 0xe002) /* c.sdsp */
		transfers(effect, second, true, (int32_t)(bits(half, 10, 3) << 3 | bits(half, 7, 3) << 6));
	else if (first == SP && (half & 0xe003) == 0x0001) /* c.addi */
		effect->change = signed_bits(half, 12, 1) * 32 + (int32_t)second;
	else if (first == SP && (half & 0xe003) == 0x6001) /* c.addi16sp */
		effect->change =
		        signed_bits(half, 12, 1) * 512 + (int32_t)(bits(half, 6, 1) << 4 | bits(half, 5, 1) << 6 |
		                                                   bits(half, 3, 2) << 7 | bits(half, 2, 1) << 5);
	else if (first == SP && second && (half & 0xe003) == 0x8002) /* c.add, c.mv */
		effect->source = bits(half, 12, 1) ? SOURCE_UNKNOWN : second;
	effect->returns = half == (0x8002 | RA << 7);
}

void cpu_stack_effect(struct stack_effect *effect, const uint8_t *code, size_t length)
{
	if (length == HALF_SIZE) {
		compressed_effect(effect, half_at(code));
		return;
	}

	uint32_t word = word_at(code), opcode = bits(word, 0, 7), form = word & 0x000ff07f;
	int32_t constant = signed_bits(word, 20, 12);

	if (form == LD(0, SP, 0)) {
		transfers(effect, bits(word, 7, 5), false, constant);
	} else if (form == SD(0, SP, 0)) {
		transfers(effect, bits(word, 20, 5), true, (constant & ~31) | (int32_t)bits(word, 7, 5));
	} else if (bits(word, 7, 5) == SP && (opcode == OPCODE_IMMEDIATE || opcode == OPCODE_REGISTERS)) {
		effect->source = opcode == OPCODE_IMMEDIATE && !bits(word, 12, 3) ? bits(word, 15, 5) : SOURCE_UNKNOWN;
		effect->change = constant;
	}
	effect->returns = word == JALR(ZERO, RA, 0);
}
