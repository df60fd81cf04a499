/*
 * Copies that may fault, and the saving of vector registers around foreign code. A fault from copy_start to copy_failed
 * resumes at copy_failed.
 */
#include "sandboxd/runtime/cpu/arch/risc/offsets.h"

#include <asm/errno.h>

	.text
	.cfi_startproc
	label	copy_start

/* int copy_bytes(to, from, size) */
	function copy_bytes
	b	2f
1:	ldp	x3, x4, [x1], #16
	stp	x3, x4, [x0], #16
	sub	x2, x2, #16
2:	cmp	x2, #16
	b.hs	1b
	cbz	x2, 4f
3:	ldrb	w3, [x1], #1
	strb	w3, [x0], #1
	subs	x2, x2, #1
	b.ne	3b
4:	mov	x0, #0
	ret

/* long copy_string(to, from, size): the length. */
	function copy_string
	mov	x3, x0
	mov	x0, #-1
1:	add	x0, x0, #1
	cmp	x0, x2
	b.hs	2f
	ldrb	w4, [x1, x0]
	strb	w4, [x3, x0]
	cbnz	w4, 1b
	ret
2:	mov	x0, #-ENAMETOOLONG
	ret

	label	copy_failed
	mov	x0, #-EFAULT
	ret
	.cfi_endproc

.macro each_vector action
	add	x9, sp, #32
	\action	{v0.2d - v3.2d}, [x9], #64
	\action	{v4.2d - v7.2d}, [x9], #64
	\action	{v8.2d - v11.2d}, [x9], #64
	\action	{v12.2d - v15.2d}, [x9], #64
	\action	{v16.2d - v19.2d}, [x9], #64
	\action	{v20.2d - v23.2d}, [x9], #64
	\action	{v24.2d - v27.2d}, [x9], #64
	\action	{v28.2d - v31.2d}, [x9]
.endm

/* The first 128 bits of each vector are all that a system call keeps of SVE's state. */
#define FRAME (32 + 32 * 16)
	.arch_extension simd
	function call_with_vectors_aside
	.cfi_startproc
	sub	sp, sp, #FRAME
	.cfi_def_cfa_offset FRAME
	str	x30, [sp]
	.cfi_rel_offset x30, 0
	each_vector st1
	mrs	x9, fpcr
	mrs	x10, fpsr
	stp	x9, x10, [sp, #16]
	msr	fpcr, xzr
	mov	x9, x0
	mov	x0, x1
	blr	x9
	ldp	x9, x10, [sp, #16]
	msr	fpcr, x9
	msr	fpsr, x10
	each_vector ld1
	ldr	x30, [sp]
	add	sp, sp, #FRAME
	ret
	.cfi_endproc

	.section .note.GNU-stack, "", @progbits
