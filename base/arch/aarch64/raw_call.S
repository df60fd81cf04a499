/* raw_call() for the hosted side. */
	.text
	.globl	raw_call
	.type	raw_call, @function
raw_call:
	.cfi_startproc
	mov	x8, x6
	svc	#0
	ret
	.cfi_endproc
	.size	raw_call, . - raw_call

	.section .note.GNU-stack, "", @progbits
