/* Tables that read as code, in a program whose functions have no unwind information. Only `called` is code. */
#define LOOKS_LIKE_CODE .byte 0xb8, 110, 0, 0, 0, 0x0f, 0x05, 0xc3

	.text
	.globl main
main:
	lea referenced(%rip), %rsi
	call called
	xor %eax, %eax
	ret
referenced:
	LOOKS_LIKE_CODE
unreferenced:
	LOOKS_LIKE_CODE
called:
	mov $110, %eax
site:
	syscall
	ret
#ifdef TEXT_RELOCATION
	movabs $main, %rax
#endif

	.section .note.GNU-stack, "", @progbits
