/*
 * The part of runtime_arch.h that AArch64 and RISC-V share. Each first defines struct registers, as an array `x`, and
 * the REGISTER_ names for its indices.
 */
#pragma once

#include "sandboxd/runtime/cpu/arch/risc/offsets.h"

#include <signal.h>

#define CPU_CALL_SIZE 4 /* of the system call instruction */

/* The start of the kernel's ucontext. */
#define CONTEXT_HEAD                                                                                                   \
	uint64_t flags;                                                                                                \
	uintptr_t link;                                                                                                \
	stack_t stack;                                                                                                 \
	uint64_t mask;                                                                                                 \
	uint64_t unused[16]

/* The call that the thread is making. */
struct lane_state {
	/* The end of its trampoline, which leads back to the program; 0 if it must leave by the exit trap. */
	uintptr_t tail;
	uintptr_t resume;
	uint64_t first_argument; /* which the result overwrites */
	uintptr_t restorer;      /* the vDSO's */
	bool keeps_vectors;      /* frame_keep_vectors() holds the program's */
};

struct thread;

/* It finds the thread by the stack pointer, and so works only on the runtime stack. */
__attribute__((const)) struct thread *thread_self(void);

static inline uintptr_t registers_pc(const struct registers *registers)
{
	return registers->x[REGISTER_PC];
}

static inline uintptr_t registers_sp(const struct registers *registers)
{
	return registers->x[REGISTER_SP];
}

static inline long registers_result(const struct registers *registers)
{
	return (long)registers->x[REGISTER_FIRST];
}

static inline void registers_set_sp(struct registers *registers, uintptr_t sp)
{
	registers->x[REGISTER_SP] = sp;
}

static inline void registers_set_result(struct registers *registers, long result)
{
	registers->x[REGISTER_FIRST] = (uint64_t)result;
}

static inline void registers_arguments(const struct registers *registers, uint64_t arguments[6])
{
	for (unsigned i = 0; i < 6; i++)
		arguments[i] = registers->x[REGISTER_FIRST + i];
}

/* Back to the instruction of the call that the thread last made, as the kernel restarts one. */
static inline void registers_restart(struct registers *registers, const struct lane_state *lane)
{
	registers->x[REGISTER_FIRST] = lane->first_argument;
	registers_set_pc(registers, lane->resume - CPU_CALL_SIZE);
}

/* As the kernel starts a program. */
static inline struct registers registers_at_start(uintptr_t pc, uintptr_t sp)
{
	return (struct registers){.x[REGISTER_PC] = pc, .x[REGISTER_SP] = sp};
}

/* No thread's fast lane may pass on a call whose first argument is in this range. */
void cpu_lane_avoid(uint32_t first, uint32_t last);
