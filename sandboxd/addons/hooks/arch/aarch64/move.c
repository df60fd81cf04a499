/* Writes the AArch64 instructions of a hook's trampoline, and moves a function's first instruction there. */
#include "sandboxd/addons/hooks/arch/risc/mover.h"

const uint32_t move_faulting_word = 0xd50b743f; /* dc zva, xzr */

/* movz and two movk */
static void put_constant(struct mover *mover, uint32_t to, uint64_t value)
{
	for (uint32_t quarter = 0; quarter < 3; quarter++)
		mover_word(mover, (quarter ? 0xf2800000 : 0xd2800000) | quarter << 21 |
		                          (uint16_t)(value >> 16 * quarter) << 5 | to);
}

void move_entry(struct mover *mover, uint32_t number, uintptr_t dispatcher)
{
	mover_word(mover, 0xa9be47f0); /* stp x16, x17, [sp, #-PUSHED_SIZE]! */
	mover_word(mover, 0xf9000be8); /* str x8, [sp, #16] */
	put_constant(mover, REGISTER_NUMBER, number);

	uintptr_t again = (uintptr_t)mover->next;

	put_constant(mover, REGISTER_SCRATCH, dispatcher);
	mover_word(mover, 0x10000071); /* adr x17, three words on */
	mover_word(mover, 0xd61f0200); /* br x16 */
	mover_jump(mover, again);
}

/* The same condition leads two words on, to a jump that the other way skips. */
static void move_branch(struct mover *mover, uint32_t word, uintptr_t target)
{
	uint32_t distance_bits = (word & 0x7e000000) == 0x36000000 ? 0x3fff : 0x7ffff;

	mover_word(mover, (word & ~(distance_bits << 5)) | 2 << 5);
	mover_jump(mover, (uintptr_t)mover->next + 2UL * WORD_SIZE);
	mover_jump(mover, target);
}

bool move_instruction(struct mover *mover, const uint8_t *from, const struct instruction *instruction)
{
	uint32_t word = word_at(from), to = bits(word, 0, 5);
	uintptr_t next = (uintptr_t)from + WORD_SIZE, target = next + instruction->displacement;

	if ((word & 0x9f000000) == 0x90000000) { /* adrp */
		int64_t pages = (int64_t)signed_bits(word, 5, 19) * 4 + bits(word, 29, 2);

		put_constant(mover, to, align_down((uintptr_t)from, 4096) + pages * 4096);
	} else if (instruction->reference == REFERS_NOWHERE) {
		mover_word(mover, word);
	} else if (instruction->flow == FLOW_BRANCH) {
		move_branch(mover, word, target);
	} else if (instruction->reference == REFERS_FAR) {
		if (instruction->flow == FLOW_CALL)
			put_constant(mover, REGISTER_LINK, next);
		mover_jump(mover, target);
	} else if ((word & 0x9f000000) == 0x10000000) { /* adr */
		put_constant(mover, to, target);
	} else if ((word & 0xbf000000) == 0x18000000 && to != REGISTER_SP) { /* a literal for a general register */
		put_constant(mover, to, target);
		mover_word(mover, 0xb9400000 | (word & 1U << 30) | to << 5 | to);
	} else {
		return false;
	}
	return true;
}
