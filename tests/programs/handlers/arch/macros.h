/* For each CPU's prologues.S. */
/* clang-format off */
.macro function name
	.globl	\name
	.type	\name, @function
\name:
.endm
.macro end name
	.size	\name, . - \name
.endm
