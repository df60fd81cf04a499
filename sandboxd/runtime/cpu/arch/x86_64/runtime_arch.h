/* x86-64's registers and signal structures, as the CPU-neutral runtime sees them. */
#pragma once

#include "base/common.h"

#include <signal.h>

#define CPU_CALL_SIZE 2        /* of the system call instruction */
#define CPU_CODE_PROTECTIONS 0 /* flags that code may be mapped with, beside PROT_READ and PROT_EXEC */
#define CPU_SMALLEST_SIGNAL_STACK 2048
#define CPU_FRAME_ROOM 0               /* between struct thread and the top of the runtime stack */
#define ACTION_HAS_RESTORER 0x04000000 /* SA_RESTORER */

/* In the order of the kernel's sigcontext. */
struct registers {
	uint64_t r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp, rip, rflags;
};

/* The kernel's ucontext. */
struct context {
	uint64_t flags;
	uintptr_t link;
	stack_t stack;
	struct registers registers;
	uint64_t segments, error, trap, old_mask, fault_address;
	uintptr_t vector_state;
	uint64_t reserved[8];
	uint64_t mask;
};

/* The kernel's sigaction. */
struct signal_action {
	uintptr_t handler;
	uint64_t flags;
	uintptr_t restorer;
	uint64_t mask;
};

/* The registers that the lanes save on entry. */
struct lane_state {
	uintptr_t resume;
	uint64_t number;
	uint64_t flags; /* as lahf and seto leave them in eax */
};

struct thread;

static inline struct thread *thread_self(void)
{
	struct thread *self;

	__asm__("mov %%gs:0, %0" : "=r"(self));
	return self;
}

static inline uintptr_t registers_pc(const struct registers *registers)
{
	return registers->rip;
}

static inline uintptr_t registers_sp(const struct registers *registers)
{
	return registers->rsp;
}

static inline long registers_result(const struct registers *registers)
{
	return (long)registers->rax;
}

/* The kernel reads 32 bits of it. */
static inline long registers_number(const struct registers *registers)
{
	return (int32_t)registers->rax;
}

static inline void registers_set_pc(struct registers *registers, uintptr_t pc)
{
	registers->rip = pc;
}

static inline void registers_set_sp(struct registers *registers, uintptr_t sp)
{
	registers->rsp = sp;
}

static inline void registers_set_result(struct registers *registers, long result)
{
	registers->rax = (uint64_t)result;
}

static inline void registers_arguments(const struct registers *registers, uint64_t arguments[6])
{
	arguments[0] = registers->rdi;
	arguments[1] = registers->rsi;
	arguments[2] = registers->rdx;
	arguments[3] = registers->r10;
	arguments[4] = registers->r8;
	arguments[5] = registers->r9;
}

/* Back to the instruction of the call that the thread last made, as the kernel restarts one. */
static inline void registers_restart(struct registers *registers, const struct lane_state *lane)
{
	registers->rax = lane->number;
	registers->rip = lane->resume - CPU_CALL_SIZE;
}

/* As the kernel starts a program. */
static inline struct registers registers_at_start(uintptr_t pc, uintptr_t sp)
{
	return (struct registers){.rip = pc, .rsp = sp, .rflags = 0x202};
}

/*
 * Code that has been written is cleaned, piece by piece while it is readable, and then synced once, so that no core
 * runs what its instruction cache held before. This CPU sees to that by itself.
 */
static inline void cpu_clean_code(const uint8_t *start, size_t size)
{
	(void)start;
	(void)size;
}

static inline void cpu_sync_code(void)
{
}

/*
 * Keeps the fast lane from forwarding a call whose first argument is in this range. On this CPU there is nothing to do,
 * since the fast lane reads that from struct thread.
 */
static inline void cpu_lane_avoid(uint32_t first, uint32_t last)
{
	(void)first;
	(void)last;
}

/*
 * These strip the tag from a pointer of the program's, and the signature from a saved return address. This CPU has
 * neither.
 */
static inline uintptr_t cpu_untagged(uintptr_t address)
{
	return address;
}

static inline uintptr_t cpu_return_address(uintptr_t saved)
{
	return saved;
}
