/* AArch64's registers and signal structures, as the CPU-neutral runtime sees them. */
#pragma once

#include "base/common.h"

#define CPU_CODE_PROTECTIONS 0x10 /* PROT_BTI */
#define CPU_SMALLEST_SIGNAL_STACK 5120
#define CPU_FRAME_RECORD_SIZE 16
#define ACTION_HAS_RESTORER 0x04000000 /* SA_RESTORER */

#define STATE_FLAGS 0xf0000000UL /* N, Z, C and V */
#define STATE_BRANCH_TYPE 0xc00UL

/* In the order of the kernel's sigcontext, which up to the pc is DWARF's too. */
enum {
	REGISTER_FIRST = 0, /* argument, and the result */
	REGISTER_NUMBER = 8,
	REGISTER_EXTRA = 14, /* and the next */
	REGISTER_SCRATCH = 16,
	REGISTER_TAIL = 17,
	REGISTER_FRAME = 29,
	REGISTER_LINK = 30,
	REGISTER_SP = 31,
	REGISTER_PC = 32,
	REGISTER_STATE = 33,
};

struct registers {
	uint64_t x[34];
};

/* No indirect branch has led to the new pc, so BTI must not ask for a landing pad there. */
static inline void registers_set_pc(struct registers *registers, uintptr_t pc)
{
	registers->x[REGISTER_PC] = pc;
	registers->x[REGISTER_STATE] &= ~STATE_BRANCH_TYPE;
}

#include "sandboxd/runtime/cpu/arch/risc/registers.h"

/* The kernel's ucontext. */
struct context {
	CONTEXT_HEAD;
	uint64_t fault_address;
	struct registers registers;
	uint64_t padding;
	_Alignas(16) uint8_t extensions[4096];
};

/* The kernel's sigaction. */
struct signal_action {
	uintptr_t handler;
	uint64_t flags;
	uintptr_t restorer;
	uint64_t mask;
};

/* The kernel reads 32 bits of it. */
static inline long registers_number(const struct registers *registers)
{
	return (int32_t)registers->x[REGISTER_NUMBER];
}

/* Takes what the slow lane saved. Of the CPU's state that is only the flags: the runtime changes no other part. */
static inline void registers_adopt(struct registers *registers, const struct registers *saved)
{
	uint64_t rest = registers->x[REGISTER_STATE] & ~(STATE_FLAGS | STATE_BRANCH_TYPE);

	*registers = *saved;
	registers->x[REGISTER_STATE] = rest | (saved->x[REGISTER_STATE] & STATE_FLAGS);
}

/* The CPU ignores the top byte of a data address. */
static inline uintptr_t cpu_untagged(uintptr_t address)
{
	return (uintptr_t)((intptr_t)(address << 8) >> 8);
}

/* Without its authentication code. xpaclri is a nop on a CPU that has none. */
static inline uintptr_t cpu_return_address(uintptr_t saved)
{
	register uintptr_t link __asm__("x30") = saved;

	__asm__("hint #7" : "+r"(link));
	return link;
}

void cpu_clean_code(const uint8_t *start, size_t size);
void cpu_sync_code(void);
