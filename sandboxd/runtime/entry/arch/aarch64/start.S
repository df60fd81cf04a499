/* The runtime's first instructions. */
#include "sandboxd/runtime/cpu/arch/risc/offsets.h"

	.text
	function _start
	.cfi_startproc
	.cfi_undefined x30
	mov	x19, sp
	mov	x0, sp
	bl	start_first_thread
	sub	sp, x0, #CPU_FRAME_ROOM

	/* That call ran on the program's stack, where none of the runtime's addresses may stay. */
	sub	x0, x19, #2048
	mov	x1, #0
	mov	x2, #2048
	bl	memset

	mov	x0, x19
	bl	start_program
	b	lane_leave
	.cfi_endproc

	.section .note.GNU-stack, "", @progbits
