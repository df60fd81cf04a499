/* The site of the stand-ins for vDSO functions. */
#include "sandboxd/runtime/entry/arch/vdso_stubs.h"

.macro stub number
	mov	$\number, %eax
	jmp	.Lsite
.endm

	stubs	__NR_clock_gettime, __NR_clock_getres, __NR_gettimeofday, __NR_time, __NR_getcpu
.Lsite:
	lea	vdso_stubs_resume(%rip), %rcx
	jmp	lane_entry
	syscall				/* where an interrupted call starts again */
	label	vdso_stubs_resume
	ret

	.section .note.GNU-stack, "", @progbits
