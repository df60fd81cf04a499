/* For ../../vectors.h. The vector length and the controls take their values from the second byte of `all`. */
#include "../risc/vectors.S"

/* Leaves t0 past them. */
.macro each_vector action, base
	addi	t0, \base, VECTORS_ALL
	vsetvli	t1, zero, e8, m8, ta, ma
	.irp	index, 0, 8, 16, 24
	\action	v\index, (t0)
	add	t0, t0, t1
	.endr
.endm

	.option	arch, +v
	.text
	function with_vectors
	addi	sp, sp, -16
	sd	a1, 0(sp)
	sd	ra, 8(sp)
	each_vector vle8.v, a0
	.irp	index, THIRTY_TWO
	fld	f\index, VECTORS_ALL + 8 * \index(a0)
	.endr
	lbu	t0, VECTORS_ALL + 1(a0)
	vsetvli	zero, t0, e16, m2, tu, mu
	csrw	vcsr, t0
	fscsr	t0
	jalr	a2
	ld	a1, 0(sp)
	ld	ra, 8(sp)
	addi	sp, sp, 16
	csrr	a2, vl
	csrr	a3, vtype
	csrr	a4, vcsr
	each_vector vse8.v, a1
	sd	a2, 0(t0)
	sd	a3, 8(t0)
	sd	a4, 16(t0)
	.irp	index, THIRTY_TWO
	fsd	f\index, 8 * \index(a1)
	.endr
	frcsr	t0
	sd	t0, 256(a1)
	ret
	end	with_vectors

	.irp	name, turn, plain_turn
	function \name
	vadd.vv	v2, v2, v30
	li	a0, 41
	ret
	end	\name
	.endr
