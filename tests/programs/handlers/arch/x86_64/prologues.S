/* Each function returns 40 plus its first argument, and starts with another kind of instruction. */
#include "arch/labels.h"

	.text
	function one_byte
	push	%rbx
	lea	40(%rdi), %rax
	pop	%rbx
	ret
	end	one_byte

	function landing_pad
	endbr64
	lea	40(%rdi), %rax
	ret
	end	landing_pad

	function relative_operand
	mov	.Lforty(%rip), %rax
	add	%rdi, %rax
	ret
	end	relative_operand

	function jump
	jmp	.Lsum
	end	jump

	function call
	call	.Lsum
	ret
	end	call

	function branch
	jo	1f
	jno	1f
	ud2
1:	jmp	.Lsum
	end	branch

/* Its second instruction is a branch target. */
	function loop
	xor	%eax, %eax
1:	inc	%eax
	cmp	$40, %eax
	jb	1b
	add	%rdi, %rax
	ret
	end	loop

/* Too short for a jump, and it runs on into the next. */
	function tiny
	nop
	end	tiny
	function next
.Lsum:	lea	40(%rdi), %rax
	ret
	end	next

/* Relies on `nothing` to keep registers that the ABI lets it destroy, as a compiler that knows its callee may. */
	function keeps_scratch
	mov	$10, %eax
	mov	$10, %ecx
	mov	$20, %r11d
	call	.Lnothing
	add	%rcx, %rax
	add	%r11, %rax
	add	%rdi, %rax
	ret
	end	keeps_scratch
	function nothing
.Lnothing:
	ret
	end	nothing

	function immovable
	jrcxz	1f
1:	jmp	.Lsum
	end	immovable

	.section .rodata
.Lforty:
	.quad	40

	.section .note.GNU-stack, "", @progbits
