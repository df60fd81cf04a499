/*
 * A hook's trampoline. When a function starts and when it has returned, the red zone is free, so it holds the three
 * registers that the lanes take. A compiler that knows the function may expect even these to be kept.
 */
#include "stubs.h"

.macro trampoline name
	.globl	\name, \name\()_number, \name\()_resume
\name:
	mov	%rax, -BORROWED_SIZE(%rsp)
	mov	%rcx, 8 - BORROWED_SIZE(%rsp)
	mov	%r11, 16 - BORROWED_SIZE(%rsp)
	mov	$HOOK_RETURNED_NUMBER, %eax
\name\()_number:
1:	lea	2f(%rip), %rcx
.endm

	.text
	trampoline hook_returned
	jmp	lane_entry
	jmp	1b			/* where an interrupted call starts again, as it would at a site */
2:
hook_returned_resume:
	ud2

/* Copied for each function. The number and the dispatcher end at their labels. */
	.section .rodata
	trampoline hook_template
	movabs	$0, %r11
	.globl	hook_template_dispatcher
hook_template_dispatcher:
	jmp	*%r11
	jmp	1b
2:
hook_template_resume:

.macro leave_stack
	.irp	register, rbx, rbp, r12, r13, r14, r15
	push	%\register
	.endr
	mov	%rsp, (%rdi)
	mov	%rsi, %rsp
.endm

	.text
	.globl	hook_switch_stack, hook_start_stack
	.type	hook_switch_stack, @function
hook_switch_stack:
	leave_stack
	.irp	register, r15, r14, r13, r12, rbp, rbx
	pop	%\register
	.endr
	ret

	.type	hook_start_stack, @function
hook_start_stack:
	leave_stack
	mov	%rcx, %rdi
	call	*%rdx
	ud2

	.section .note.GNU-stack, "", @progbits
