/* The ways from a hooked function's entry and return, and the switch between the handler's stack and the runtime's. */
#include "sandboxd/runtime/cpu/arch/risc/offsets.h"
#include "sandboxd/addons/hooks/arch/risc/stubs.h"

	.text
/* As lane_entry. The slow lane makes system calls, so long vectors must first go into a signal's frame. */
	label	hook_entry
	adrp	x16, has_long_vectors
	ldrb	w16, [x16, :lo12:has_long_vectors]
	cbz	w16, lane_entry
	adr	x16, hook_fault
	label	hook_fault
	strb	wzr, [x16]

	label	hook_returned
	stp	x16, x17, [sp, #-PUSHED_SIZE]!
	str	x8, [sp, #16]
	movz	x8, #HOOK_RETURNED_NUMBER & 0xffff
	movk	x8, #HOOK_RETURNED_NUMBER >> 16, lsl #16
1:	adr	x17, hook_returned_resume
	b	hook_entry
	b	1b			/* where an interrupted call starts again, as it would at a site */
	label	hook_returned_resume
	udf	#0

#define KEPT_SIZE 160
.macro kept action
	.irp	index, 8, 9, 10, 11, 12, 13, 14, 15
	\action	d\index, [sp, #8 * (\index - 8)]
	.endr
	.irp	index, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30
	\action	x\index, [sp, #8 * (\index - 11)]
	.endr
.endm

.macro leave_stack
	sub	sp, sp, #KEPT_SIZE
	kept	str
	mov	x9, sp
	str	x9, [x0]
	mov	sp, x1
.endm

	.arch_extension fp
	function hook_switch_stack
	leave_stack
	kept	ldr
	add	sp, sp, #KEPT_SIZE
	ret

	function hook_start_stack
	leave_stack
	mov	x0, x3
	blr	x2
	udf	#0

	.section .note.GNU-stack, "", @progbits
