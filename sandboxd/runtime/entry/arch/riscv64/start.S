/* The runtime's first instructions. */
#include "sandboxd/runtime/cpu/arch/risc/offsets.h"

	.text
	function _start
	.cfi_startproc
	.cfi_undefined ra
	mv	s1, sp
	mv	a0, sp
	call	start_first_thread
	li	t1, CPU_FRAME_ROOM
	sub	sp, a0, t1

	/* That call ran on the program's stack, where none of the runtime's addresses may stay. */
	addi	a0, s1, -2048
	li	a1, 0
	li	a2, 2048
	call	memset

	mv	a0, s1
	call	start_program
	j	lane_leave
	.cfi_endproc

	.section .note.GNU-stack, "", @progbits
