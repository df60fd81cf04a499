/* Each function returns 40 plus its first argument, and starts with another kind of instruction. */
#include "arch/labels.h"

	.text
	.option	norelax
	function two_compressed
	c.addi	a0, 20
	c.addi	a0, 20
	ret
	end	two_compressed

	function compressed_branch
	c.beqz	a0, 1f
	jal	zero, .Lsum
1:	unimp
	end	compressed_branch

/* Its second instruction is a branch target, and half of the first word. */
	function immovable
	c.li	a1, 20
1:	addi	a0, a0, 2
	addi	a1, a1, -1
	bnez	a1, 1b
	ret
	end	immovable

	.option	norvc
	function relative_operand
	ld	a1, .Lforty
	add	a0, a0, a1
	ret
	end	relative_operand

	function jump
	j	.Lsum
	end	jump

	function call
	jal	t0, 1f
	ret
1:	addi	a0, a0, 40
	jr	t0
	end	call

	function branch
	blt	zero, a0, .Lsum
	unimp
	end	branch

/* Its second instruction is a branch target. */
	function loop
	li	a1, 40
1:	addi	a0, a0, 1
	addi	a1, a1, -1
	bnez	a1, 1b
	ret
	end	loop

/* It runs on into the next. */
	function tiny
	nop
	end	tiny
	function next
.Lsum:	addi	a0, a0, 40
	ret
	end	next

/* Relies on `nothing` to keep registers that the ABI lets it destroy, as a compiler that knows its callee may. */
	function keeps_scratch
	mv	t0, ra
	li	a7, 10
	li	t1, 10
	li	t2, 20
	jal	.Lnothing
	add	a0, a0, a7
	add	a0, a0, t1
	add	a0, a0, t2
	jr	t0
	end	keeps_scratch
	function nothing
.Lnothing:
	ret
	end	nothing

	.section .rodata
	.balign	8
.Lforty:
	.quad	40

	.section .note.GNU-stack, "", @progbits
