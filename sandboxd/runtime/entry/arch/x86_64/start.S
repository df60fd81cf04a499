/* The runtime's first instructions. */
	.text
	.globl	_start
	.type	_start, @function
_start:
	.cfi_startproc
	.cfi_undefined rip
	mov	%rsp, %rbx
	mov	%rbx, %rdi
	call	start_first_thread
	mov	%rax, %rsp

	/* That call ran on the program's stack, where none of the runtime's addresses may stay. */
	lea	-1024(%rbx), %rdi
	mov	$1024, %ecx
	xor	%eax, %eax
	rep stosb

	mov	%rbx, %rdi
	call	start_program
	jmp	lane_leave
	.cfi_endproc
	.size	_start, . - _start

	.section .note.GNU-stack, "", @progbits
