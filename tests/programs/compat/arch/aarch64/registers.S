/* For ../risc/registers.c. */
#include "../risc/registers.h"
#include "arch/labels.h"

#include <asm/unistd.h>

#define GENERAL 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29
#define ALL GENERAL, 30, 31

.macro callers_registers action
	.irp	index, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30
	\action	x\index, [sp, #8 * \index]
	.endr
	.irp	index, 8, 9, 10, 11, 12, 13, 14, 15
	\action	d\index, [sp, #8 * \index]
	.endr
.endm

.macro state action
	.irp	index, ALL
	\action	q\index, [x30, #STATE_VECTORS + 16 * \index]
	.endr
	.irp	index, GENERAL
	\action	x\index, [x30, #8 * \index]
	.endr
.endm

.macro address_of name
	adrp	x30, \name
	add	x30, x30, :lo12:\name
.endm

.macro store_status
	mrs	x0, nzcv
	str	x0, [x30, #STATE_FLAGS]
	mrs	x0, fpcr
	str	w0, [x30, #STATE_FLOAT_CONTROL]
	mrs	x0, fpsr
	str	w0, [x30, #STATE_FLOAT_CONTROL + 4]
	mov	x0, sp
	str	x0, [x30, #8 * 31]
.endm

.macro begin name
	function \name
	sub	sp, sp, #256
	callers_registers str
	address_of before
	ldp	x0, x1, [x30, #STATE_FLAGS]
	and	x0, x0, #0xf0000000
	msr	nzcv, x0
	and	x0, x1, #0x03c00000	/* rounding, flush to zero, default NaN */
	msr	fpcr, x0
	and	x0, x1, #0x1f		/* sticky exceptions */
	msr	fpsr, x0
	store_status
	ldp	x0, x1, [x30, #STATE_BELOW]
	stp	x0, x1, [sp, #-16]
	state	ldr
	ldr	x30, [x30, #8 * 30]
.endm

.macro finish name
	str	x30, [sp]
	address_of after
	state	str
	ldr	x0, [sp]
	str	x0, [x30, #8 * 30]
	store_status
	ldp	x0, x1, [sp, #-16]
	stp	x0, x1, [x30, #STATE_BELOW]
	msr	fpcr, xzr
	callers_registers ldr
	add	sp, sp, #256
	ret
	end	\name
.endm

	.text
	begin	any_number
	svc	#0
	finish	any_number

	begin	loading_getppid
	mov	x8, #__NR_getppid
	svc	#0
	finish	loading_getppid

#define CALL(load, less) mov x0, SPIN_ARGUMENT; mov x8, load; sub x8, x8, less; svc 0
	.globl	spin_start, spin_end
	begin	spin
spin_start:
	SPIN_CALLS(CALL)
	b.al	spin_start		/* conditional in form, so that what follows is known to be code */
spin_end:
	finish	spin

	function call_on_stack
	mov	x9, sp
	mov	sp, x0
	mov	x8, x1
	mov	x0, x2
	mov	x1, x3
	svc	#0
	mov	sp, x9
	ret
	.size	call_on_stack, . - call_on_stack

/* Gives -1 on a CPU without SVE. */
	.arch	armv8-a+sve
	function wait_with_long_vectors
	mov	x9, x0
	mov	x10, x1
	cmp	x1, #0
	mov	x0, #50			/* PR_SVE_SET_VL */
	cinc	x0, x0, eq		/* PR_SVE_GET_VL */
	mov	x8, #__NR_prctl
	svc	#0
	tbnz	x0, #63, 2f
	.irp	index, 16, 23, 31
	index	z\index\().s, w10, #\index / 4
	.endr
	ptrue	p1.s
1:	ldr	w0, [x9]
	cbz	w0, 1b
	mov	x0, #0
	.irp	index, 16, 23, 31
	index	z0.s, w10, #\index / 4
	cmpeq	p2.s, p1/z, z0.s, z\index\().s
	ptrue	p3.s
	eors	p2.b, p3/z, p2.b, p3.b
	cinc	x0, x0, ne
	.endr
	ret
2:	mov	x0, #-1
	ret
	.size	wait_with_long_vectors, . - wait_with_long_vectors

	.section .note.GNU-stack, "", @progbits
