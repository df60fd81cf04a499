/* For ../risc/registers.c. A handler needs gp and tp, so they keep their values. */
#include "../risc/registers.h"
#include "arch/labels.h"

#include <asm/unistd.h>

#define GENERAL 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31

.macro registers action, base
	.irp	index, 0, 1, 2, 3, 4, GENERAL
	f\action	f\index, STATE_VECTORS + 8 * \index(\base)
	.endr
	.irp	index, GENERAL
	\action	x\index, 8 * \index(\base)
	.endr
.endm

.macro store_status
	frcsr	a0
	sd	a0, STATE_FLOAT_CONTROL(ra)
	.irp	index, 2, 3, 4
	sd	x\index, 8 * \index(ra)
	.endr
.endm

.macro begin name
	function \name
	addi	sp, sp, -1024
	sd	ra, 8(sp)
	registers sd, sp
	lla	ra, before
	ld	a0, STATE_FLOAT_CONTROL(ra)
	andi	a0, a0, 0x7f		/* a valid rounding, and sticky exceptions */
	fscsr	a0
	store_status
	.irp	offset, 0, 8
	ld	a0, STATE_BELOW + \offset(ra)
	sd	a0, \offset - 16(sp)
	.endr
	registers ld, ra
	ld	ra, 8(ra)
.endm

.macro finish name
	sd	ra, 0(sp)
	lla	ra, after
	registers sd, ra
	ld	a0, 0(sp)
	sd	a0, 8(ra)
	store_status
	.irp	offset, 0, 8
	ld	a0, \offset - 16(sp)
	sd	a0, STATE_BELOW + \offset(ra)
	.endr
	fscsr	zero
	registers ld, sp
	ld	ra, 8(sp)
	addi	sp, sp, 1024
	ret
	end	\name
.endm

	.text
	.option	norvc
	.balign	4			/* so that no site lies across two pages */
	begin	any_number
	ecall
	finish	any_number

	begin	loading_getppid
	li	a7, __NR_getppid
	ecall
	finish	loading_getppid

#define CALL(load, less) li a0, SPIN_ARGUMENT; li a7, load; addi a7, a7, -less; ecall
	.globl	spin_start, spin_end
	begin	spin
spin_start:
	SPIN_CALLS(CALL)
	beqz	zero, spin_start	/* conditional in form, so that what follows is known to be code */
spin_end:
	finish	spin

	function call_on_stack
	mv	t0, sp
	mv	sp, a0
	mv	a7, a1
	mv	a0, a2
	mv	a1, a3
	ecall
	mv	sp, t0
	ret
	.size	call_on_stack, . - call_on_stack

/* Gives -1 on a CPU without vectors. Their length cannot be chosen. */
	.option	arch, +v
	function wait_with_long_vectors
	mv	t0, a0
	li	a0, 70			/* PR_RISCV_V_GET_CONTROL */
	li	a7, __NR_prctl
	ecall
	bltz	a0, 2f
	vsetvli	t1, zero, e32, m8, ta, ma
	vid.v	v8
	vadd.vx	v24, v8, a1
1:	lw	a0, 0(t0)
	beqz	a0, 1b
	vid.v	v8
	vadd.vx	v8, v8, a1
	vmsne.vv v0, v8, v24
	vcpop.m	a0, v0
	ret
2:	li	a0, -1
	ret
	.size	wait_with_long_vectors, . - wait_with_long_vectors

	.section .note.GNU-stack, "", @progbits
