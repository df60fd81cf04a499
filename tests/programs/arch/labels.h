/* For the tests' assembly. */
/* clang-format off */
.macro label name
	.globl	\name
\name:
.endm

.macro function name
	.type	\name, @function
	label	\name
.endm

.macro end name
	.size	\name, . - \name
.endm
