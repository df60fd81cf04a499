/* For the tests' assembly. */
/* clang-format off */
.macro function name
	.globl	\name
	.type	\name, @function
\name:
.endm
.macro end name
	.size	\name, . - \name
.endm
