/* The runtime's ELF file, as data. */
	.section .rodata
	.balign	4096
	.globl	embedded_runtime
embedded_runtime:
	.incbin	RUNTIME_FILE

	.section .note.GNU-stack, "", @progbits
