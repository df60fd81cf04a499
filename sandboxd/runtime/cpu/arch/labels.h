/* How every CPU's assembly names the addresses that C code reads. */
#pragma once

#ifdef __ASSEMBLER__
/* clang-format off */
.macro label name
	.globl	\name
	.hidden	\name
\name:
.endm

.macro function name
	.type	\name, @function
	label	\name
.endm
/* clang-format on */
#endif
