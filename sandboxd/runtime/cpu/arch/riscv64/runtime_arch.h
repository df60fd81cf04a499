/* RISC-V's registers and signal structures, as the CPU-neutral runtime sees them. */
#pragma once

#include "base/raw.h"

#define CPU_CODE_PROTECTIONS 0
#define CPU_SMALLEST_SIGNAL_STACK 2048
#define CPU_FRAME_RECORD_SIZE 0
#define ACTION_HAS_RESTORER 0 /* a signal handler always returns to the vDSO */

/* In the order of the kernel's sigcontext, which is DWARF's too, but for the pc instead of the zero register. */
enum {
	REGISTER_PC = 0,
	REGISTER_LINK = 1,
	REGISTER_SP = 2,
	REGISTER_SCRATCH = 6,
	REGISTER_TAIL = 7,
	REGISTER_FRAME = 8,
	REGISTER_FIRST = 10, /* argument, and the result */
	REGISTER_NUMBER = 17,
	REGISTER_EXTRA = 28, /* and the next */
};

struct registers {
	uint64_t x[32];
};

static inline void registers_set_pc(struct registers *registers, uintptr_t pc)
{
	registers->x[REGISTER_PC] = pc;
}

#include "sandboxd/runtime/cpu/arch/risc/registers.h"

/* Starts each extension's state in a signal frame. An empty one ends the list. */
struct extension {
	uint32_t magic, size;
};

/* The kernel's ucontext. */
struct context {
	CONTEXT_HEAD;
	struct registers registers;
	uint64_t floating_point[32];
	uint32_t float_control, padding[65];
	struct extension first_extension;
};

/* The kernel's sigaction. */
struct signal_action {
	uintptr_t handler;
	uint64_t flags;
	uint64_t mask;
};

static inline long registers_number(const struct registers *registers)
{
	return (long)registers->x[REGISTER_NUMBER];
}

/* Takes what the slow lane saved. */
static inline void registers_adopt(struct registers *registers, const struct registers *saved)
{
	*registers = *saved;
}

/* cpu.c refuses to turn tags on. */
static inline uintptr_t cpu_untagged(uintptr_t address)
{
	return address;
}

static inline uintptr_t cpu_return_address(uintptr_t saved)
{
	return saved;
}

/* There is no flush by address: the kernel has every core that may run this process drop its whole cache. */
static inline void cpu_clean_code(const uint8_t *start, size_t size)
{
	(void)start;
	(void)size;
}

static inline void cpu_sync_code(void)
{
	RAW(riscv_flush_icache, 0, UINTPTR_MAX, 0);
}
