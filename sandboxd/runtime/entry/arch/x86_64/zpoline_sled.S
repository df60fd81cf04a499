/* The bytes of page zero, as data. */

/* Past every number that Linux has or had. */
#define ENTRIES 640

	.section .rodata
	.globl	zpoline_sled, zpoline_sled_popped, zpoline_sled_target, zpoline_sled_end
zpoline_sled:
	/* From any of its three bytes this is harmless: a jump 0x66 ahead, a two-byte nop, or a nop. */
	.rept	(ENTRIES - 0x68) / 3
	.byte	0xeb, 0x66, 0x90
	.endr
	.org	zpoline_sled + ENTRIES, 0x90
	pop	%rcx
zpoline_sled_popped:
	movabs	$0, %r11
zpoline_sled_target:
	jmp	*%r11
zpoline_sled_end:
	/* Higher numbers fault, and zpoline.c takes them from there. The 13 that land inside the instructions
	 * above crash instead of getting ENOSYS. */
	.org	zpoline_sled + 4096, 0xf4

	.section .note.GNU-stack, "", @progbits
