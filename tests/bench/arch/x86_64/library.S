/* A library for the cases on scaling: FUNCTIONS functions of about a kilobyte, each with one system call site. */
#include <asm/unistd.h>

	.text
	.rept	FUNCTIONS
	.balign	16
	.cfi_startproc
	.fill	330, 3, 0xc0ff48	/* inc %rax */
	mov	$__NR_getpid, %eax
	syscall
	ret
	.cfi_endproc
	.endr

	.section .note.GNU-stack, "", @progbits
