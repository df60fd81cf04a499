/* The site of the stand-ins for vDSO functions. */
#include "sandboxd/runtime/cpu/arch/risc/offsets.h"
#include "sandboxd/runtime/entry/arch/vdso_stubs.h"

.macro stub number
	li	a7, \number
	j	.Lsite
.endm

	stubs	__NR_clock_gettime, __NR_clock_getres, __NR_gettimeofday
/* A function may destroy the two borrowed registers, so the site's next instruction serves as the tail. */
.Lsite:
	sd	zero, -BORROWED_DEPTH(sp)
	sd	zero, 8 - BORROWED_DEPTH(sp)
	lla	t2, vdso_stubs_resume
	j	lane_entry
	ecall				/* where an interrupted call starts again */
	label	vdso_stubs_resume
	ret

	.section .note.GNU-stack, "", @progbits
