/* Copies that may fault. A fault from copy_start to copy_failed resumes at copy_failed. */
#include <asm/errno.h>

	.text
	.globl	copy_start, copy_failed, copy_bytes, copy_string
	.cfi_startproc
copy_start:

/* int copy_bytes(to, from, size) */
	.type	copy_bytes, @function
copy_bytes:
	cmp	$256, %rdx
	jb	2f
	mov	%rdx, %rcx
	rep movsb
	jmp	5f
1:	mov	(%rsi), %rax
	mov	%rax, (%rdi)
	add	$8, %rsi
	add	$8, %rdi
	sub	$8, %rdx
2:	cmp	$8, %rdx
	jae	1b
	jmp	4f
3:	movzbl	(%rsi, %rdx), %eax
	mov	%al, (%rdi, %rdx)
4:	dec	%rdx
	jns	3b
5:	xor	%eax, %eax
	ret

/* long copy_string(to, from, size): the length. It reads a word at a time unless that would cross a page. */
	.type	copy_string, @function
copy_string:
	xor	%eax, %eax
	movabs	$0x0101010101010101, %r8
	movabs	$0x8080808080808080, %r9
1:	lea	8(%rax), %rcx
	cmp	%rdx, %rcx
	ja	2f
	lea	(%rsi, %rax), %ecx
	and	$4095, %ecx
	cmp	$4096 - 8, %ecx
	ja	2f
	mov	(%rsi, %rax), %rcx
	mov	%rcx, (%rdi, %rax)
	mov	%rcx, %r10
	sub	%r8, %r10
	not	%rcx
	and	%r9, %rcx
	and	%r10, %rcx		/* the lowest bit set is in the first zero byte */
	jnz	3f
	add	$8, %rax
	jmp	1b
2:	cmp	%rdx, %rax
	jae	4f
	movzbl	(%rsi, %rax), %ecx
	mov	%cl, (%rdi, %rax)
	test	%ecx, %ecx
	jz	5f
	inc	%rax
	jmp	1b
3:	bsf	%rcx, %rcx
	shr	$3, %ecx
	add	%rcx, %rax
5:	ret
4:	mov	$-ENAMETOOLONG, %rax
	ret

copy_failed:
	mov	$-EFAULT, %rax
	ret
	.cfi_endproc

	.section .note.GNU-stack, "", @progbits
