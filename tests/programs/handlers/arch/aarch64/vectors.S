/* For ../../vectors.h. The first-fault register and the controls take their values from the second byte of `all`. */
#include "../risc/vectors.S"

.macro each_register action, base
	add	x9, \base, VECTORS_ALL
	.irp	index, THIRTY_TWO
	\action	z\index, [x9, \index, mul vl]
	.endr
	add	x9, x9, 8192
	.irp	index, SIXTEEN
	\action	p\index, [x9, \index, mul vl]
	.endr
.endm

	.arch	armv8-a+sve
	.text
	function with_vectors
	stp	x1, x30, [sp, -16]!
	ldrb	w10, [x0, VECTORS_ALL + 1]
	whilelt	p0.b, xzr, x10
	wrffr	p0.b
	msr	fpsr, x10
	lsl	x10, x10, 22
	msr	fpcr, x10
	each_register ldr, x0
	blr	x2
	ldp	x1, x30, [sp], 16
	each_register str, x1
	rdffr	p0.b
	str	p0, [x9, 16, mul vl]
	.irp	index, THIRTY_TWO
	str	q\index, [x1, 16 * \index]
	.endr
	mrs	x9, fpcr
	mrs	x10, fpsr
	str	x9, [x1, 512]
	str	x10, [x1, 520]
	ret
	end	with_vectors

	.irp	name, turn, plain_turn
	function \name
	add	z0.s, z0.s, z31.s
	mov	x0, 41
	ret
	end	\name
	.endr
