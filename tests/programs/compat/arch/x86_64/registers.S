/* Makes a call with every register and the red zone taken from `before`, and leaves them all in `after`. */
#include "registers.h"

	.macro each_register action
	.set offset, STATE_GENERAL
	.irp name, rdi, rsi, rdx, r10, r8, r9, rbx, rbp, r12, r13, r14, r15, rcx, r11, rax
	\action \name
	.set offset, offset + 8
	.endr
	.endm

	.macro load name
	mov before + offset(%rip), %\name
	.endm

	.macro store name
	mov %\name, after + offset(%rip)
	.endm

	/* `lead` is the instruction before the call: its length decides how the site is patched. */
	.macro probe name, lead:vararg
	.globl \name, \name\()_resume
	.type \name, @function
	.p2align 4
\name:
	.cfi_startproc
	.irp saved, rbx, rbp, r12, r13, r14, r15
	push %\saved
	.cfi_adjust_cfa_offset 8
	.endr
	mov $VECTOR_COMPONENTS, %eax
	xor %edx, %edx
	xsave callers_vectors(%rip)
	xrstor before + STATE_VECTORS(%rip)
	xsave before + STATE_VECTORS(%rip)
	push before + STATE_FLAGS(%rip)
	popf
	.set offset, 0
	.rept 16
	mov before + STATE_RED_ZONE + offset(%rip), %rax
	mov %rax, offset - 128(%rsp)
	.set offset, offset + 8
	.endr
	each_register load
	\lead
	syscall
\name\()_resume:
	each_register store
	.set offset, 0
	.rept 16
	mov offset - 128(%rsp), %rax
	mov %rax, after + STATE_RED_ZONE + offset(%rip)
	.set offset, offset + 8
	.endr
	pushf
	pop after + STATE_FLAGS(%rip)
	cld
	mov $VECTOR_COMPONENTS, %eax
	xor %edx, %edx
	xsave after + STATE_VECTORS(%rip)
	xrstor callers_vectors(%rip)
	.irp saved, r15, r14, r13, r12, rbp, rbx
	pop %\saved
	.cfi_adjust_cfa_offset -8
	.endr
	ret
	.cfi_endproc
	.size \name, . - \name
	.endm

	.text
	probe after_relative_load, mov before + STATE_GENERAL(%rip), %rdi
	probe after_long_nop, nopl 0x100(%rax, %rax)
	probe after_short_move, mov %eax, %eax

	.section .note.GNU-stack, "", @progbits
