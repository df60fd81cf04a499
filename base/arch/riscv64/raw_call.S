/* raw_call() for the hosted side. */
	.text
	.globl	raw_call
	.type	raw_call, @function
raw_call:
	.cfi_startproc
	mv	a7, a6
	ecall
	ret
	.cfi_endproc
	.size	raw_call, . - raw_call

	.section .note.GNU-stack, "", @progbits
