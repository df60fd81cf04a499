/* For each CPU's vdso_stubs.S: stand-ins for the vDSO functions that a rule applies to, and their table. */
#pragma once

#include "sandboxd/runtime/cpu/arch/labels.h"

#include <asm/unistd.h>

#ifdef __ASSEMBLER__
/* clang-format off */
/* The CPU's macro `stub` loads a number, and jumps to the one site that they share, which is rewritten by hand. */
.macro stubs numbers:vararg
	.section .data.rel.ro, "aw"
	.balign	8
	label	vdso_stubs
	.text
	label	vdso_stubs_start
	.irp	number, \numbers
	.pushsection .data.rel.ro
	.quad	1f, \number
	.popsection
1:	stub	\number
	.endr
	.pushsection .data.rel.ro
	.quad	0, 0
	.popsection
.endm
/* clang-format on */
#endif
