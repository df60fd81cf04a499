/* The ways from a hooked function's entry and return, and the switch between the handler's stack and the runtime's. */
#include "sandboxd/runtime/cpu/arch/risc/offsets.h"
#include "sandboxd/addons/hooks/arch/risc/stubs.h"

	.text
/* As lane_entry. The slow lane makes system calls, so long vectors must first go into a signal's frame. */
	label	hook_entry
	lbu	t1, has_long_vectors
	bnez	t1, 1f
	tail	lane_entry
1:	auipc	t1, 0
	label	hook_fault
	sb	zero, 0(t1)

	.option	push
	.option	norvc
	.option	norelax
	label	hook_returned
	addi	sp, sp, -PUSHED_SIZE
	sd	t1, 0(sp)
	sd	t2, 8(sp)
	sd	a7, 16(sp)
	li	a7, HOOK_RETURNED_NUMBER
1:	lla	t2, hook_returned_resume
	j	hook_entry
	j	1b			/* where an interrupted call starts again, as it would at a site */
	label	hook_returned_resume
	unimp
	.option	pop

#define KEPT_SIZE 208
.macro kept action
	.irp	index, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
	\action	s\index, 16 * \index(sp)
	f\action	fs\index, 16 * \index + 8(sp)
	.endr
	\action	ra, 192(sp)
.endm

.macro leave_stack
	addi	sp, sp, -KEPT_SIZE
	kept	sd
	sd	sp, 0(a0)
	mv	sp, a1
.endm

	function hook_switch_stack
	leave_stack
	kept	ld
	addi	sp, sp, KEPT_SIZE
	ret

	function hook_start_stack
	leave_stack
	mv	a0, a3
	jalr	a2
	unimp

	.section .note.GNU-stack, "", @progbits
