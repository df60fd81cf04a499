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
1:	mov	x8, #\number
	b	.Lsite
	.endr
/* A function may destroy the two borrowed registers, so the site's next instruction serves as the tail. */
.Lsite:
	stp	xzr, xzr, [sp, #-BORROWED_DEPTH]
	adr	x17, vdso_stubs_resume
	b	lane_entry
	svc	#0			/* where an interrupted call starts again */
	label	vdso_stubs_resume
	ret

	.section .data.rel.ro
	.quad	0, 0

	.section .note.GNU-stack, "", @progbits
