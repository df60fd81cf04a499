/* Between cpu_hooks.c and each CPU's move.c, which spells the instructions of a hook's trampoline. */
#pragma once

#include "sandboxd/addons/hooks/arch/risc/stubs.h"
#include "sandboxd/addons/hooks/cpu_hooks.h"

struct mover {
	struct trampoline *trampoline;
	uint8_t *next;
	unsigned exits;
};

void mover_put(struct mover *mover, const void *bytes, size_t size);
/* One word that leads to any address, and changes no register. */
void mover_jump(struct mover *mover, uintptr_t target);

static inline void mover_word(struct mover *mover, uint32_t word)
{
	mover_put(mover, &word, sizeof word);
}

/* It raises SIGSEGV whatever the registers hold. */
extern const uint32_t move_faulting_word;

/* As hook_returned in stubs.S, for another number. */
void move_entry(struct mover *mover, uint32_t number, uintptr_t dispatcher);

/* Writes what does the same as the instruction at `from`, and then goes on. False if it cannot. */
bool move_instruction(struct mover *mover, const uint8_t *from, const struct instruction *instruction);
