/* A library with a megabyte of code, whose only site starts AT bytes into it. */
	.text
	.balign	4096
start:
	.fill	AT - 5, 1, 0xcc
	.globl	parent
	.type	parent, @function
parent:
	.cfi_startproc
	mov	$110, %eax /* getppid */
	syscall
	ret
	.cfi_endproc
	.size	parent, . - parent
	.org	start + (1 << 20), 0xcc

	.section .note.GNU-stack, "", @progbits
