/* Stand-ins for the vDSO functions that a rule applies to. They share one site, rewritten by hand. */
#include <asm/unistd.h>

.macro stub number
	.pushsection .data.rel.ro
	.quad	1f, \number
	.popsection
1:	mov	$\number, %eax
	jmp	.Lsite
.endm

	.section .data.rel.ro, "aw"
	.balign	8
	.globl	vdso_stubs
vdso_stubs:

	.text
	.globl	vdso_stubs_start, vdso_stubs_resume
vdso_stubs_start:
	stub	__NR_clock_gettime
	stub	__NR_clock_getres
	stub	__NR_gettimeofday
	stub	__NR_time
	stub	__NR_getcpu
.Lsite:
	lea	vdso_stubs_resume(%rip), %rcx
	jmp	lane_entry
	syscall				/* where an interrupted call starts again */
vdso_stubs_resume:
	ret

	.section .data.rel.ro
	.quad	0, 0

	.section .note.GNU-stack, "", @progbits
