/* Stand-ins for the vDSO functions that a rule applies to. They share one site, rewritten by hand. */
#include "sandboxd/runtime/arch/risc/offsets.h"

#include <asm/unistd.h>

	.section .data.rel.ro, "aw"
	.balign	8
	label	vdso_stubs

	.text
	label	vdso_stubs_start
	.irp	number, __NR_clock_gettime, __NR_clock_getres, __NR_gettimeofday
	.pushsection .data.rel.ro
	.quad	1f, \number
	.popsection
1:	li	a7, \number
	j	.Lsite
	.endr
/* A function may destroy the two borrowed registers, so the site's next instruction serves as the tail. */
.Lsite:
	sd	zero, -BORROWED_DEPTH(sp)
	sd	zero, 8 - BORROWED_DEPTH(sp)
	lla	t2, vdso_stubs_resume
	j	lane_entry
	ecall				/* where an interrupted call starts again */
	label	vdso_stubs_resume
	ret

	.section .data.rel.ro
	.quad	0, 0

	.section .note.GNU-stack, "", @progbits
