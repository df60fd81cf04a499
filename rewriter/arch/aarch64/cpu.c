/* AArch64's instructions, as far as the rewriter reads and writes them. Trampolines borrow x16 and x17. */
#include "rewriter/arch/risc/trampoline.h"

#define SVC 0xd4000001U
#define NOP 0xd503201fU
#define MOVN 0x92800000U
#define MOVZ 0xd2800000U
#define MOVK 0xf2800000U
#define BORROWED_PAIR ((-BORROWED_DEPTH / 8 & 0x7fU) << 15 | X17 << 10 | SP << 5 | X16)

enum {
	X8 = 8,
	X16 = 16,
	X17 = 17,
	SP = 31,
};

/* Whether the word is in a group of encodings that no extension uses. `udf` is the exception in group 0. */
static bool is_unallocated(uint32_t word)
{
	unsigned group = bits(word, 25, 4);

	return group == 1 || group == 3 || (group == 0 && !(word >> 31) && word >> 16);
}

static bool decode(struct instruction *instruction, const uint8_t *bytes, size_t available)
{
	if (available < WORD_SIZE)
		return false;

	uint32_t word = word_at(bytes);
	int64_t near = (int64_t)signed_bits(word, 5, 19) * WORD_SIZE;

	*instruction = (struct instruction){.length = WORD_SIZE};
	if ((word & 0x7c000000) == 0x14000000) /* b, bl */
		instruction_refers(instruction, word >> 31 ? FLOW_CALL : FLOW_JUMP, REFERS_FAR,
		                   (int64_t)signed_bits(word, 0, 26) * WORD_SIZE);
	else if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) /* b.cond, cbz, cbnz */
		instruction_refers(instruction, FLOW_BRANCH, REFERS_NEAR, near);
	else if ((word & 0x7e000000) == 0x36000000) /* tbz, tbnz */
		instruction_refers(instruction, FLOW_BRANCH, REFERS_NEAR,
		                   (int64_t)signed_bits(word, 5, 14) * WORD_SIZE);
	else if ((word & 0x3b000000) == 0x18000000) /* a load from a literal pool */
		instruction_refers(instruction, FLOW_NEXT, REFERS_OPERAND, near);
	else if ((word & 0x9f000000) == 0x10000000) /* adr */
		instruction_refers(instruction, FLOW_NEXT, REFERS_OPERAND, near + bits(word, 29, 2));
	else if (word >> 25 == 0x6b) /* br, blr and ret, with or without pointer authentication */
		instruction->flow = bits(word, 21, 3) == 1 ? FLOW_CALL : FLOW_END;
	else if ((word & 0xffe0001f) == SVC)
		instruction->flow = FLOW_SYSTEM_CALL;
	else if (word >> 24 == 0xd4 || !(word >> 16)) /* brk, hlt, udf */
		instruction->flow = FLOW_END;
	else
		instruction->is_movable = (word & 0x9f000000) != 0x90000000; /* adrp */
	return !is_unallocated(word);
}

static bool is_padding(const uint8_t *bytes, size_t length)
{
	return length == WORD_SIZE && (word_at(bytes) == NOP || !word_at(bytes));
}

/* movz to w8 or x8 */
static bool loads_number(const uint8_t *bytes, size_t length, uint32_t *number)
{
	*number = bits(word_at(bytes), 5, 16);
	return length == WORD_SIZE && (word_at(bytes) & 0x7fe0001f) == (0x52800000 | X8) && *number < 1 << 12;
}

static uint32_t jump(int32_t distance)
{
	return 0x14000000 | bits(distance, 2, 26);
}

/* Encodes a move that sets 16 bits of x16 to the same 16 bits of `value`. */
static uint32_t move(uint32_t opcode, uint64_t value, unsigned quarter)
{
	return opcode | quarter << 21 | (uint16_t)(value >> 16 * quarter) << 5 | X16;
}

static void fold(uint32_t *words, uint32_t number, int32_t result)
{
	words[0] = 0xd1000000 | number << 10 | X8 << 5 | X16; /* sub x16, x8, #number */
	words[1] = 0xb5000000 | 5 << 5 | X16;                 /* cbnz x16, five words on */
	words[2] = result < 0 ? move(MOVN, ~result, 0) : move(MOVZ, result, 0);
	words[3] = move(MOVK, result, 1);
	words[4] = 0xaa0003e0 | X16 << 16; /* mov x0, x16 */
}

/* The dispatcher's address is built from immediates, since a literal cannot be read from an execute-only page. */
static void dispatch(uint32_t *words, uintptr_t dispatcher)
{
	words[0] = 0x10000000 | 5 << 5 | X17; /* adr x17, five words on */
	words[1] = move(MOVZ, dispatcher, 0);
	words[2] = move(MOVK, dispatcher, 1);
	words[3] = move(MOVK, dispatcher, 2);
	words[4] = 0xd61f0000 | X16 << 5; /* br x16 */
}

/* Jumps with ret, whose target needs no landing pad under Branch Target Identification, unlike that of br. */
static void long_jump(uint32_t *words, uintptr_t from, uintptr_t to)
{
	uint32_t pages = (to >> 12) - (from >> 12);

	words[0] = 0x90000000 | bits(pages, 0, 2) << 29 | bits(pages, 2, 19) << 5 | X16; /* adrp x16 */
	words[1] = 0x91000000 | bits(to, 0, 12) << 10 | X16 << 5 | X16;                  /* add x16, x16 */
	words[2] = 0xd65f0000 | X16 << 5;                                                /* ret x16 */
}

static const struct trampoline_form form = {
        .system_call = SVC,
        .reach = 128 << 20,
        .largest_page = 64 << 10,
        .alignment = WORD_SIZE,
        .loads_number = loads_number,
        .jump = jump,
        .save_words = 1,
        .fold_words = 5,
        .dispatch_words = 5,
        .long_jump_words = 3,
        .save = {0xa9000000 | BORROWED_PAIR}, /* stp */
        .load = {0xa9400000 | BORROWED_PAIR}, /* ldp */
        .fold = fold,
        .dispatch = dispatch,
        .long_jump = long_jump,
};

const struct cpu cpu_aarch64 = {.elf_machine = EM_AARCH64, .decode = decode, .is_padding = is_padding, RISC_CPU(&form)};
