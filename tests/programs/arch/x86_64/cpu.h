/* What the tests' programs need of a CPU. The harness puts the right folder on the include path. */
#pragma once

#include "../call_notes.h"

#include <stdint.h>
#include <ucontext.h>

#define CALL_SIZE 2
#define ILLEGAL_SIZE 2

/* The bytes of a function that makes a call. */
#define CODE_OF_CALL(number) 0xb8, (number), 0, 0, 0, 0x0f, 0x05, 0xc3

/* Those of one that calls its argument, with a frame of its own. */
#define CODE_OF_CALL_BACK 0x50, 0xff, 0xd7, 0x59, 0xc3

/* Where this function has saved its caller's frame pointer, and after that its return address. */
#define FRAME_RECORD() ((uintptr_t *)__builtin_frame_address(0))

#define CONTEXT_REGISTER(context, name) (((ucontext_t *)(context))->uc_mcontext.gregs[REG_##name])
#define CONTEXT_PC(context) CONTEXT_REGISTER(context, RIP)
#define CONTEXT_SP(context) CONTEXT_REGISTER(context, RSP)
#define CONTEXT_NUMBER(context) CONTEXT_REGISTER(context, RAX)
#define CONTEXT_RESULT(context) CONTEXT_REGISTER(context, RAX)
#define CONTEXT_FIRST(context) CONTEXT_REGISTER(context, RDI)
#define CONTEXT_FOURTH(context) CONTEXT_REGISTER(context, R10)
#define CONTEXT_VECTOR(context) (((ucontext_t *)(context))->uc_mcontext.fpregs->_xmm[5].element[0])

/* A system call that does not go through the C library. */
__attribute__((always_inline)) static inline long noted_call(struct call_notes *notes, long number, long first,
                                                             long second, long third, long fourth)
{
	register long r10 __asm__("r10") = fourth;

	__asm__ volatile(
	        "mov %%rsp, %2\n lea 1f(%%rip), %%rcx\n mov %%rcx, %1\n syscall\n 1: mov %%rcx, %3\n mov %%r11, %4"
	        : "+a"(number), "=m"(notes->end), "=m"(notes->stack_pointer), "=m"(notes->scratch[0]),
	          "=m"(notes->scratch[1])
	        : "D"(first), "S"(second), "d"(third), "r"(r10)
	        : "rcx", "r11", "memory");
	return number;
}

__attribute__((always_inline)) static inline long inline_call(long number)
{
	__asm__ volatile("syscall" : "+a"(number) : : "rcx", "r11", "memory");
	return number;
}

/* Clears the register of CONTEXT_VECTOR, runs an illegal instruction, and gives what the register then holds. */
static inline int vector_after_illegal_instruction(void)
{
	int value;

	__asm__ volatile("pxor %%xmm5, %%xmm5\n ud2\n movd %%xmm5, %0" : "=r"(value) : : "xmm5");
	return value;
}

__attribute__((always_inline)) static inline void return_from_signal(void *context)
{
	__asm__ volatile("mov %0, %%rsp; mov $15, %%eax; syscall" : : "r"(context) : "memory");
}
