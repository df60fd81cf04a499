/*
 * Copies that may fault, and the saving of floating-point registers around foreign code. A fault from copy_start to
 * copy_failed resumes at copy_failed.
 */
#include "sandboxd/runtime/cpu/arch/risc/offsets.h"

#include <asm/errno.h>

	.text
	.cfi_startproc
	label	copy_start

/* int copy_bytes(to, from, size). Many of these CPUs trap on a word that is not aligned. */
	function copy_bytes
	add	a3, a1, a2
	or	t1, a0, a1
	andi	t1, t1, 7
	bnez	t1, 3f
	andi	a2, a2, -8
	add	a2, a2, a1
1:	beq	a1, a2, 3f
	ld	t1, 0(a1)
	sd	t1, 0(a0)
	addi	a0, a0, 8
	addi	a1, a1, 8
	j	1b
2:	lbu	t1, 0(a1)
	sb	t1, 0(a0)
	addi	a0, a0, 1
	addi	a1, a1, 1
3:	bne	a1, a3, 2b
	li	a0, 0
	ret

/* long copy_string(to, from, size): the length. */
	function copy_string
	mv	a3, a0
	li	a0, -1
1:	addi	a0, a0, 1
	bgeu	a0, a2, 2f
	lbu	t1, 0(a1)
	sb	t1, 0(a3)
	addi	a1, a1, 1
	addi	a3, a3, 1
	bnez	t1, 1b
	ret
2:	li	a0, -ENAMETOOLONG
	ret

	label	copy_failed
	li	a0, -EFAULT
	ret
	.cfi_endproc

.macro each_float action
	.irp	index, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
	\action	f\index, 16 + 8 * \index(sp)
	.endr
.endm

/* A system call destroys the vector registers, so only these are kept. */
#define FRAME (16 + 32 * 8)
	function call_with_vectors_aside
	.cfi_startproc
	addi	sp, sp, -FRAME
	.cfi_def_cfa_offset FRAME
	sd	ra, 0(sp)
	.cfi_rel_offset ra, 0
	each_float fsd
	fscsr	t1, zero
	sd	t1, 8(sp)
	mv	t1, a0
	mv	a0, a1
	jalr	t1
	ld	t1, 8(sp)
	fscsr	t1
	each_float fld
	ld	ra, 0(sp)
	addi	sp, sp, FRAME
	ret
	.cfi_endproc

	.section .note.GNU-stack, "", @progbits
