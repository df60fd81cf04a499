/* Each function returns 40 plus its first argument, and starts with another kind of instruction. */
#include "arch/labels.h"

	.text
	function landing_pad
	hint	#25			/* paciasp */
	add	x0, x0, #40
	hint	#29			/* autiasp */
	ret
	end	landing_pad

	function relative_operand
	adrp	x1, .Lforty
	ldr	x1, [x1, :lo12:.Lforty]
	add	x0, x0, x1
	ret
	end	relative_operand

	function literal
	ldr	x1, .Lforty
	add	x0, x0, x1
	ret
	end	literal

	function jump
	b	.Lsum
	end	jump

	function branch
	tbnz	x0, #0, .Lsum
	udf	#0
	end	branch

/* Its second instruction is a branch target. */
	function loop
	mov	x1, #40
1:	add	x0, x0, #1
	subs	x1, x1, #1
	b.ne	1b
	ret
	end	loop

/* It runs on into the next. */
	function tiny
	nop
	end	tiny
	function next
.Lsum:	add	x0, x0, #40
	ret
	end	next

/* Relies on `nothing` to keep registers that the ABI lets it destroy, as a compiler that knows its callee may. */
	function keeps_scratch
	mov	x9, x30
	mov	x8, #10
	mov	x16, #10
	mov	x17, #20
	bl	.Lnothing
	add	x0, x0, x8
	add	x0, x0, x16
	add	x0, x0, x17
	ret	x9
	end	keeps_scratch
	function nothing
.Lnothing:
	ret
	end	nothing

	function immovable
	ldr	d0, .Lforty
	b	.Lsum
	end	immovable

	.balign	8
.Lforty:
	.quad	40

	.section .note.GNU-stack, "", @progbits
