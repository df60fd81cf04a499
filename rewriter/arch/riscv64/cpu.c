/* RISC-V's instructions, as far as the rewriter reads and writes them. Trampolines borrow t1 and t2. */
#include "rewriter/arch/riscv64/encoding.h"

#define ECALL 0x00000073U
#define EBREAK 0x00100073U
#define UNIMP 0xc0001073U

static bool decode_compressed(struct instruction *instruction, uint32_t half)
{
	int32_t far = signed_bits(half, 12, 1) * 2048 + (int32_t)(bits(half, 11, 1) << 4 | bits(half, 9, 2) << 8 |
	                                                          bits(half, 8, 1) << 10 | bits(half, 7, 1) << 6 |
	                                                          bits(half, 6, 1) << 7 | bits(half, 3, 3) << 1 |
	                                                          bits(half, 2, 1) << 5);
	int32_t near = signed_bits(half, 12, 1) * 256 + (int32_t)(bits(half, 10, 2) << 3 | bits(half, 5, 2) << 6 |
	                                                          bits(half, 3, 2) << 1 | bits(half, 2, 1) << 5);

	*instruction = (struct instruction){.length = HALF_SIZE};
	if ((half & 0xe003) == 0xa001) /* c.j */
		instruction_refers(instruction, FLOW_JUMP, REFERS_NEAR, far);
	else if ((half & 0xc003) == 0xc001) /* c.beqz, c.bnez */
		instruction_refers(instruction, FLOW_BRANCH, REFERS_NEAR, near);
	else if ((half & 0xe07f) == 0x8002) /* c.jalr; or c.jr, c.ebreak */
		instruction->flow = bits(half, 12, 1) && bits(half, 7, 5) ? FLOW_CALL : FLOW_END;
	else if (!half) /* c.unimp */
		instruction->flow = FLOW_END;
	else
		instruction->is_movable = true;
	return !half || half & 0xffe3; /* c.addi4spn may not add zero */
}

/*
 * auipc computes the upper part of an address, and the next instruction usually adds the rest. If that one is a jalr,
 * the pair is decoded as a single instruction.
 */
static void decode_pair(struct instruction *instruction, uint32_t word, uint32_t next)
{
	int64_t distance = (int64_t)(int32_t)(word & 0xfffff000) + signed_bits(next, 20, 12);
	unsigned opcode = bits(next, 0, 7);

	if (bits(next, 15, 5) != bits(word, 7, 5))
		return;
	if (opcode == OPCODE_JALR) {
		instruction->length = 2 * WORD_SIZE;
		instruction_refers(instruction, bits(next, 7, 5) ? FLOW_CALL : FLOW_JUMP, REFERS_FAR, distance);
	} else if (opcode == OPCODE_LOAD || opcode == OPCODE_LOAD_FLOAT ||
	           (opcode == OPCODE_IMMEDIATE && !bits(next, 12, 3))) {
		instruction_refers(instruction, FLOW_NEXT, REFERS_OPERAND, distance);
	}
}

static void decode_word(struct instruction *instruction, uint32_t word)
{
	int32_t far = signed_bits(word, 31, 1) * (1 << 20) +
	              (int32_t)(bits(word, 21, 10) << 1 | bits(word, 20, 1) << 11 | bits(word, 12, 8) << 12);
	int32_t near = signed_bits(word, 31, 1) * 4096 +
	               (int32_t)(bits(word, 25, 6) << 5 | bits(word, 8, 4) << 1 | bits(word, 7, 1) << 11);
	unsigned opcode = bits(word, 0, 7);
	bool links = bits(word, 7, 5);

	*instruction = (struct instruction){.length = WORD_SIZE};
	if (opcode == OPCODE_JAL)
		instruction_refers(instruction, links ? FLOW_CALL : FLOW_JUMP, REFERS_FAR, far);
	else if (opcode == OPCODE_BRANCH)
		instruction_refers(instruction, FLOW_BRANCH, REFERS_NEAR, near);
	else if (opcode == OPCODE_JALR)
		instruction->flow = links ? FLOW_CALL : FLOW_END;
	else if (word == ECALL)
		instruction->flow = FLOW_SYSTEM_CALL;
	else if (word == EBREAK || word == UNIMP)
		instruction->flow = FLOW_END;
	else
		instruction->is_movable = opcode != OPCODE_AUIPC;
}

static bool decode(struct instruction *instruction, const uint8_t *bytes, size_t available)
{
	if (available >= HALF_SIZE && (bytes[0] & 3) != 3)
		return decode_compressed(instruction, half_at(bytes));
	/* Encodings longer than 32 bits are not in use. */
	if (available < WORD_SIZE || (bytes[0] & 0x1f) == 0x1f)
		return false;
	decode_word(instruction, word_at(bytes));
	if (bits(bytes[0], 0, 7) == OPCODE_AUIPC && available >= 2UL * WORD_SIZE)
		decode_pair(instruction, word_at(bytes), word_at(bytes + WORD_SIZE));
	return true;
}

/* c.nop, zeros or nop */
static bool is_padding(const uint8_t *bytes, size_t length)
{
	return length == HALF_SIZE ? half_at(bytes) <= 1 : word_at(bytes) == OPCODE_IMMEDIATE;
}

/* li or c.li to a7 */
static bool loads_number(const uint8_t *bytes, size_t length, uint32_t *number)
{
	if (length == HALF_SIZE) {
		*number = bits(half_at(bytes), 2, 5);
		return (half_at(bytes) & 0xff83) == (0x4001 | A7 << 7);
	}
	*number = word_at(bytes) >> 20;
	return (word_at(bytes) & 0x800fffff) == ADDI(A7, ZERO, 0);
}

static uint32_t jump(int32_t distance)
{
	return bits(distance, 20, 1) << 31 | bits(distance, 1, 10) << 21 | bits(distance, 11, 1) << 20 |
	       bits(distance, 12, 8) << 12 | OPCODE_JAL;
}

static void fold(uint32_t *words, uint32_t number, int32_t result)
{
	words[0] = ADDI(T1, A7, -number);
	words[1] = T1 << 15 | 1 << 12 | 4 * WORD_SIZE << 7 | OPCODE_BRANCH; /* bnez t1, four words on */
	words[2] = LUI(T1, result);
	words[3] = ADDIW(A0, T1, result);
}

/* The dispatcher's address is built from immediates, since a literal cannot be read from an execute-only page. */
static void dispatch(uint32_t *words, uintptr_t dispatcher)
{
	words[0] = LUI(T1, dispatcher >> 22);
	words[1] = ADDI(T1, T1, dispatcher >> 22);
	words[2] = SLLI(T1, T1, 11);
	words[3] = ADDI(T1, T1, bits(dispatcher, 11, 11));
	words[4] = SLLI(T1, T1, 11);
	words[5] = JALR(T2, T1, bits(dispatcher, 0, 11));
}

static void long_jump(uint32_t *words, uintptr_t from, uintptr_t to)
{
	words[0] = AUIPC(T1, to - from);
	words[1] = JALR(ZERO, T1, to - from);
}

static const struct trampoline_form form = {
        .system_call = ECALL,
        .reach = 1 << 20,
        .largest_page = 4096,
        .low_room = 32 << 10, /* a stray load or store there still faults, as islands are execute-only */
        .alignment = HALF_SIZE,
        .loads_number = loads_number,
        .jump = jump,
        .save_words = 2,
        .fold_words = 4,
        .dispatch_words = 6,
        .long_jump_words = 2,
        .save = {SD(T1, SP, -BORROWED_DEPTH), SD(T2, SP, 8 - BORROWED_DEPTH)},
        .load = {LD(T1, SP, -BORROWED_DEPTH), LD(T2, SP, 8 - BORROWED_DEPTH)},
        .fold = fold,
        .dispatch = dispatch,
        .long_jump = long_jump,
};

const struct cpu cpu_riscv64 = {.elf_machine = EM_RISCV, .decode = decode, .is_padding = is_padding, RISC_CPU(&form)};
