/* What the tests' programs need of RISC-V; ../x86_64/cpu.h describes each. */
#pragma once

#include "../call_notes.h"

#include <stdint.h>
#include <ucontext.h>

#define CALL_SIZE 4
#define ILLEGAL_SIZE 2

#define CODE_OF_CALL(number) 0x93, 8, (uint8_t)((number) << 4), (number) >> 4, 0x73, 0, 0, 0, 0x82, 0x80
#define CODE_OF_CALL_BACK 0x41, 0x11, 0x06, 0xe4, 0x02, 0x95, 0xa2, 0x60, 0x41, 0x01, 0x82, 0x80
#define FRAME_RECORD() ((uintptr_t *)__builtin_frame_address(0) - 2)

#define CONTEXT_REGISTERS(context) (((ucontext_t *)(context))->uc_mcontext.__gregs)
#define CONTEXT_PC(context) CONTEXT_REGISTERS(context)[0]
#define CONTEXT_SP(context) CONTEXT_REGISTERS(context)[2]
#define CONTEXT_NUMBER(context) CONTEXT_REGISTERS(context)[17]
#define CONTEXT_RESULT(context) CONTEXT_REGISTERS(context)[10]
#define CONTEXT_FIRST(context) CONTEXT_REGISTERS(context)[10]
#define CONTEXT_FOURTH(context) CONTEXT_REGISTERS(context)[13]
#define CONTEXT_VECTOR(context) (((ucontext_t *)(context))->uc_mcontext.__fpregs.__d.__f[5])

__attribute__((always_inline)) static inline long noted_call(struct call_notes *notes, long number, long first,
                                                             long second, long third, long fourth)
{
	register long a7 __asm__("a7") = number, a0 __asm__("a0") = first, a1 __asm__("a1") = second,
	                 a2 __asm__("a2") = third, a3 __asm__("a3") = fourth;

	__asm__ volatile(
	        "lla t1, 1f\n sd t1, 0(%2)\n sd sp, 8(%2)\n li t2, 0\n ecall\n 1: sd t1, 16(%2)\n sd t2, 24(%2)"
	        : "+r"(a0), "+r"(a7)
	        : "r"(notes), "r"(a1), "r"(a2), "r"(a3)
	        : "t1", "t2", "memory");
	return a0;
}

__attribute__((always_inline)) static inline long inline_call(long number)
{
	register long a7 __asm__("a7") = number, a0 __asm__("a0");

	__asm__ volatile("ecall" : "=r"(a0) : "r"(a7) : "memory");
	return a0;
}

static inline int vector_after_illegal_instruction(void)
{
	int value;

	__asm__ volatile("fmv.d.x f5, zero\n c.unimp\n fmv.x.d %0, f5" : "=r"(value) : : "f5");
	return value;
}

__attribute__((always_inline)) static inline void return_from_signal(void *context)
{
	__asm__ volatile("addi sp, %0, -128\n li a7, 139\n ecall" : : "r"(context) : "memory");
}

/* As a trampoline does, with the address of its tail. The call must not return. */
static inline void enter_dispatcher(const void *entry, uintptr_t tail, long number, long first)
{
	register long a7 __asm__("a7") = number, a0 __asm__("a0") = first, t2 __asm__("t2") = (long)tail;

	__asm__ volatile("jr %0" : : "r"(entry), "r"(a7), "r"(a0), "r"(t2) : "memory");
}
