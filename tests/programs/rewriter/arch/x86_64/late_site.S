/* A library whose only site follows many false matches, and ends its code. */
	.text
	.globl	parent
	.type	parent, @function
parent:
	.cfi_startproc
	.rept	100
	mov	$0x90050f90, %ecx
	.fill	11, 1, 0x90
	.endr
	mov	$110, %eax /* getppid */
	syscall
	ret
	.cfi_endproc
	.size	parent, . - parent

	.section .note.GNU-stack, "", @progbits
