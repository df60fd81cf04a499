/* Writes the RISC-V instructions of a hook's trampoline, and moves a function's first instructions there. */
#include "base_arch.h"
#include "rewriter/arch/riscv64/encoding.h"
#include "sandboxd/addons/hooks/arch/risc/mover.h"

const uint32_t move_faulting_word = SD(ZERO, ZERO, 0);

/* False if it is more than 2 GiB away. */
static bool put_address(struct mover *mover, uint32_t to, uintptr_t address)
{
	intptr_t distance = (intptr_t)(address - (uintptr_t)mover->next);

	mover_word(mover, AUIPC(to, distance));
	mover_word(mover, ADDI(to, to, distance));
	return __builtin_labs(distance) < INT32_MAX - 2048;
}

void move_entry(struct mover *mover, uint32_t number, uintptr_t dispatcher)
{
	const struct trampoline_form *form = CPU_REWRITER.form;
	const uint32_t push[] = {
	        ADDI(SP, SP, -PUSHED_SIZE), SD(T1, SP, 0), SD(T2, SP, 8), SD(A7, SP, 16), LUI(A7, number),
	        ADDI(A7, A7, number)};
	uint32_t jump[8];

	mover_put(mover, push, sizeof push);

	uintptr_t again = (uintptr_t)mover->next;

	/* The same jump as a site's, except that it does not link: t2 must point past the word that follows. */
	form->dispatch(jump, dispatcher);
	jump[form->dispatch_words - 1] &= ~(31U << 7);
	put_address(mover, T2, again + (2UL + form->dispatch_words + 1) * WORD_SIZE);
	mover_put(mover, jump, (size_t)form->dispatch_words * WORD_SIZE);
	mover_jump(mover, again);
}

/* The opposite condition leads over a jump. */
static void move_branch(struct mover *mover, uint32_t word, bool is_compressed, uintptr_t target)
{
	uint32_t condition =
	        is_compressed ? (S0 + bits(word, 7, 3)) << 15 | bits(word, 13, 1) << 12 : word & 0x01fff000;

	mover_word(mover, (condition ^ 1 << 12) | 2 * WORD_SIZE << 7 | OPCODE_BRANCH);
	mover_jump(mover, target);
}

bool move_instruction(struct mover *mover, const uint8_t *from, const struct instruction *instruction)
{
	bool is_compressed = instruction->length == HALF_SIZE;
	uint32_t word = is_compressed ? half_at(from) : word_at(from), to = bits(word, 7, 5);
	uintptr_t next = (uintptr_t)from + instruction->length, target = next + instruction->displacement;

	if (bits(word, 0, 7) == OPCODE_AUIPC)
		return put_address(mover, to, (uintptr_t)from + (int32_t)(word & 0xfffff000));
	if (instruction->reference == REFERS_NOWHERE) {
		mover_put(mover, from, instruction->length);
	} else if (instruction->flow == FLOW_BRANCH) {
		move_branch(mover, word, is_compressed, target);
	} else {
		if (instruction->flow == FLOW_CALL)
			put_address(mover, to, next);
		mover_jump(mover, target);
	}
	return true;
}
