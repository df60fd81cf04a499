/* What the tests' programs need of AArch64; ../x86_64/cpu.h describes each. */
#pragma once

#include "../call_notes.h"

#include <signal.h>
#include <stdint.h>
#include <ucontext.h>

#define CALL_SIZE 4
#define ILLEGAL_SIZE 4

#define CODE_OF_CALL(number) (uint8_t)((number) << 5 | 8), (number) >> 3, 0x80, 0xd2, 1, 0, 0, 0xd4, 0xc0, 3, 0x5f, 0xd6
#define CODE_OF_CALL_BACK 0xfd, 0x7b, 0xbf, 0xa9, 0, 0, 0x3f, 0xd6, 0xfd, 0x7b, 0xc1, 0xa8, 0xc0, 3, 0x5f, 0xd6
#define FRAME_RECORD() ((uintptr_t *)__builtin_frame_address(0))

#define CONTEXT_REGISTERS(context) (((ucontext_t *)(context))->uc_mcontext.regs)
#define CONTEXT_PC(context) (((ucontext_t *)(context))->uc_mcontext.pc)
#define CONTEXT_SP(context) (((ucontext_t *)(context))->uc_mcontext.sp)
#define CONTEXT_NUMBER(context) CONTEXT_REGISTERS(context)[8]
#define CONTEXT_RESULT(context) CONTEXT_REGISTERS(context)[0]
#define CONTEXT_FIRST(context) CONTEXT_REGISTERS(context)[0]
#define CONTEXT_FOURTH(context) CONTEXT_REGISTERS(context)[3]
#define CONTEXT_VECTOR(context) (((struct fpsimd_context *)((ucontext_t *)(context))->uc_mcontext.__reserved)->vregs[5])

__attribute__((always_inline)) static inline long noted_call(struct call_notes *notes, long number, long first,
                                                             long second, long third, long fourth)
{
	register long x8 __asm__("x8") = number, x0 __asm__("x0") = first, x1 __asm__("x1") = second,
	                 x2 __asm__("x2") = third, x3 __asm__("x3") = fourth;

	__asm__ volatile("adr x16, 1f\n mov x17, sp\n stp x16, x17, [%2]\n svc #0\n 1: stp x16, x17, [%2, #16]"
	                 : "+r"(x0), "+r"(x8)
	                 : "r"(notes), "r"(x1), "r"(x2), "r"(x3)
	                 : "x16", "x17", "memory");
	return x0;
}

__attribute__((always_inline)) static inline long inline_call(long number)
{
	register long x8 __asm__("x8") = number, x0 __asm__("x0");

	__asm__ volatile("svc #0" : "=r"(x0) : "r"(x8) : "memory");
	return x0;
}

static inline int vector_after_illegal_instruction(void)
{
	int value;

	__asm__ volatile("movi v5.2d, #0\n udf #0\n fmov %w0, s5" : "=r"(value) : : "v5");
	return value;
}

__attribute__((always_inline)) static inline void return_from_signal(void *context)
{
	__asm__ volatile("sub sp, %0, #128\n mov x8, #139\n svc #0" : : "r"(context) : "memory");
}

/* As a trampoline does, with the address of its tail. The call must not return. */
static inline void enter_dispatcher(const void *entry, uintptr_t tail, long number, long first)
{
	register long x8 __asm__("x8") = number, x0 __asm__("x0") = first, x17 __asm__("x17") = (long)tail;

	__asm__ volatile("br %0" : : "r"(entry), "r"(x8), "r"(x0), "r"(x17) : "memory");
}
