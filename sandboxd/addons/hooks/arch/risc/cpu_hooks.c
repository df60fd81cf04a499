/*
 * A function's first word becomes a jump, or where no trampoline is in reach, a store to address zero. On RISC-V that
 * word may hold two instructions, or one and a half. Both then move, unless the function branches to the second.
 */
#include "base_arch.h"
#include "sandboxd/addons/hooks/arch/risc/mover.h"
#include "sandboxd/runtime/cpu/cpu.h"
#include "sandboxd/runtime/threads/program_memory.h"

#include <string.h>

extern const char hook_entry[];

static uint32_t reach(void)
{
	return CPU_REWRITER.form->reach - 2 * TRAMPOLINE_SIZE;
}

void mover_put(struct mover *mover, const void *bytes, size_t size)
{
	mover->next = (uint8_t *)memcpy(mover->next, bytes, size) + size;
}

void mover_jump(struct mover *mover, uintptr_t target)
{
	intptr_t distance = (intptr_t)(target - (uintptr_t)mover->next);

	if (__builtin_labs(distance) < reach()) {
		mover_word(mover, CPU_REWRITER.form->jump((int32_t)distance));
		return;
	}
	mover->trampoline->exits[mover->exits++] = (struct trampoline_exit){(uintptr_t)mover->next, target};
	mover_word(mover, move_faulting_word);
}

static uintptr_t aim(const uint8_t *entry, size_t room, uint32_t entropy)
{
	return room < WORD_SIZE ? 0 : align_up((uintptr_t)entry - reach() + entropy % (2 * reach()), WORD_SIZE);
}

/* A call of two words counts as one instruction to the rewriter, but here its halves move apart. */
static bool decode_one(struct instruction *instruction, const uint8_t *at, size_t available)
{
	return CPU_REWRITER.decode(instruction, at, smaller(available, WORD_SIZE));
}

/* After a load of its number, the second instruction may be a site, where an interrupted call starts again. */
static bool may_lose_second(const uint8_t *entry, const struct instruction *first, size_t size)
{
	struct instruction each;
	uint32_t number;

	if (size < WORD_SIZE || first->flow > FLOW_BRANCH ||
	    CPU_REWRITER.form->loads_number(entry, first->length, &number))
		return false;
	for (size_t at = 0; at < size; at += each.length)
		if (!CPU_REWRITER.decode(&each, entry + at, size - at) ||
		    (each.reference != REFERS_NOWHERE && at + each.length + each.displacement == first->length))
			return false;
	return true;
}

static bool move_first_word(struct mover *mover, const uint8_t *entry, size_t size)
{
	struct instruction instruction;
	size_t at = 0;

	for (; at < WORD_SIZE; at += instruction.length) {
		if (!decode_one(&instruction, entry + at, size - at) || instruction.flow == FLOW_SYSTEM_CALL ||
		    (!at && instruction.length < WORD_SIZE &&
		     !may_lose_second(entry, &instruction, smaller(size, mover->trampoline->function_size))) ||
		    !move_instruction(mover, entry + at, &instruction))
			return false;
	}
	mover_jump(mover, (uintptr_t)entry + at);
	return true;
}

static bool emit(struct trampoline *trampoline, long number, const uint8_t *entry, size_t size)
{
	struct mover mover = {trampoline, trampoline->start, 0};

	move_entry(&mover, (uint32_t)number, (uintptr_t)hook_entry);
	trampoline->resume = (uintptr_t)mover.next;
	if (trampoline->original)
		return true;
	/*
	 * A filler word keeps `original` apart from `resume`. The slow lane would return to `resume` as to a
	 * trampoline's tail, with two registers still borrowed.
	 */
	mover_word(&mover, 0);
	trampoline->original = (uintptr_t)mover.next;
	return move_first_word(&mover, entry, size);
}

static void patch(uint8_t *entry, const uint8_t *trampoline)
{
	uint32_t word = trampoline ? CPU_REWRITER.form->jump((int32_t)(trampoline - entry)) : move_faulting_word;

	memcpy(entry, &word, sizeof word);
}

static bool restore(struct registers *registers)
{
	uint64_t pushed[3];

	if (program_read(pushed, registers_sp(registers), sizeof pushed) < 0)
		return false;
	registers->x[REGISTER_SCRATCH] = pushed[0];
	registers->x[REGISTER_TAIL] = pushed[1];
	registers->x[REGISTER_NUMBER] = pushed[2];
	registers->x[REGISTER_SP] += PUSHED_SIZE;
	return true;
}

static void set_arguments(struct registers *registers, const uint64_t arguments[6])
{
	memcpy(&registers->x[REGISTER_FIRST], arguments, 6 * sizeof *arguments);
}

static bool set_return_address(struct registers *registers, uintptr_t address)
{
	registers->x[REGISTER_LINK] = address;
	return true;
}

static bool return_at_once(struct registers *registers)
{
	registers_set_pc(registers, registers->x[REGISTER_LINK]);
	return true;
}

const struct cpu_hooks *cpu_hooks(void)
{
	static const struct cpu_hooks risc = {
	        .aim = aim,
	        .emit = emit,
	        .patch = patch,
	        .restore = restore,
	        .get_arguments = registers_arguments,
	        .set_arguments = set_arguments,
	        .set_return_address = set_return_address,
	        .return_at_once = return_at_once,
	};

	return &risc;
}
