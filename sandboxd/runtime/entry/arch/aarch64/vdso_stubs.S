/* The site of the stand-ins for vDSO functions. */
#include "sandboxd/runtime/cpu/arch/risc/offsets.h"
#include "sandboxd/runtime/entry/arch/vdso_stubs.h"

.macro stub number
	mov	x8, #\number
	b	.Lsite
.endm

	stubs	__NR_clock_gettime, __NR_clock_getres, __NR_gettimeofday
/* A function may destroy the two borrowed registers, so the site's next instruction serves as the tail. */
.Lsite:
	stp	xzr, xzr, [sp, #-BORROWED_DEPTH]
	adr	x17, vdso_stubs_resume
	b	lane_entry
	svc	#0			/* where an interrupted call starts again */
	label	vdso_stubs_resume
	ret

	.section .note.GNU-stack, "", @progbits
