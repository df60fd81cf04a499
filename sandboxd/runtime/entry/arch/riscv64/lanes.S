/*
 * The dispatcher's entry, its two lanes and the gate. This page is execute-only.
 *
 * A signal may land on any instruction: risc/context.c knows by the labels what has been put aside so far, and so makes
 * the context that the program would have had natively.
 */
#include "guards/caller_bitmap.h"
#include "sandboxd/runtime/cpu/arch/risc/offsets.h"
#include "sandboxd/runtime/entry/arch/risc/interruptible.h"

#include <asm/unistd.h>

/* Runs sd or ld on the registers that the way into the slow lane has not borrowed. */
.macro untouched action, thread
	.irp	index, 1, 3, 4, 5, 8, 9, 12, 13, 14, 15, 16, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 30, 31
	\action	x\index, SAVED(\index)(\thread)
	.endr
.endm

/* From (number, arguments, anything) to the kernel's registers, with the third in t3. */
.macro load_call
	mv	a7, a0
	mv	t3, a2
	ld	a0, 0(a1)
	ld	a2, 16(a1)
	ld	a3, 24(a1)
	ld	a4, 32(a1)
	ld	a5, 40(a1)
	ld	a1, 8(a1)
.endm

/* Makes the call, unless the word that the third argument points to says that a signal waits. */
.macro call_unless_signal_waits
	lw	t4, 0(t3)
	bnez	t4, gate_restart
	ecall
.endm

/* Loads word t3 + t4 of the bitmap's pool, at t1, into t3. */
.macro descend
	add	t3, t3, t4
	slli	t3, t3, 2
	add	t3, t3, t1
	lwu	t3, 0(t3)
.endm

.macro restore_extras
	ld	t3, -EXTRAS_DEPTH(sp)
	ld	t4, 8 - EXTRAS_DEPTH(sp)
.endm

/* Copies a word that lies `depth` below the stack pointer to the thread at a1. */
.macro save_from_stack index, depth:vararg
	ld	a0, -(\depth)(sp)
	sd	a0, SAVED(\index)(a1)
.endm

	.section .gate, "ax", @progbits

/* Leaves the slow lane, from the top of its stack. From here to lane_entry, thread->registers is the whole context. */
	function lane_leave
	li	t2, CPU_FRAME_ROOM
	add	t2, t2, sp
	lw	t1, THREAD_SIGNAL_WAITS(t2)
	bnez	t1, lane_exit_trap
	ld	t1, THREAD_TAIL(t2)
	beqz	t1, lane_exit_trap
	ld	a0, SAVED(2)(t2)
	ld	a1, SAVED(6)(t2)
	sd	a1, -BORROWED_DEPTH(a0)
	ld	a1, SAVED(7)(t2)
	sd	a1, 8 - BORROWED_DEPTH(a0)
	mv	sp, a0
	untouched ld, t2
	.irp	index, 10, 11, 17, 28, 29
	ld	x\index, SAVED(\index)(t2)
	.endr
	mv	t2, t1
	jr	t2
	/*
	 * The exit trap. It lies outside the gate, so it raises SIGSYS: only the return from a signal loads every
	 * register and the pc at once.
	 */
	label	lane_exit_trap
	li	a7, __NR_rt_sigreturn	/* one that even `guard caller:off` traps */
	li	a0, 0			/* nothing that the kernel takes for a restart code */
	ecall
	label	lane_exit_trap_end
	unimp

/* Trampolines come here, with t1 and t2 on the stack and the address of their tail in t2. */
	.balign	4
	function lane_entry
	sd	t3, -EXTRAS_DEPTH(sp)
	sd	t4, 8 - EXTRAS_DEPTH(sp)
	label	lane_extras_saved
	srli	t3, t2, BITMAP_ADDRESS_BITS
	bnez	t3, lane_find_thread
	ld	t1, caller_bitmap
	li	t3, BITMAP_TOP
	srli	t4, t2, BITMAP_TOP_SHIFT
	descend
	slli	t4, t2, 64 - BITMAP_TOP_SHIFT
	srli	t4, t4, 64 - BITMAP_TOP_SHIFT + BITMAP_MIDDLE_SHIFT
	descend
	srli	t4, t2, 5
	andi	t4, t4, BITMAP_LEAF_WORDS - 1
	descend
	srlw	t3, t3, t2
	andi	t3, t3, 1
	beqz	t3, lane_find_thread		/* where lane_run() finds that it is no site */

	lla	t1, lane_shared
	slli	t4, a0, 32
	srli	t4, t4, 32
	ld	t3, SHARED_BELOW(t1)
	bge	t3, t4, 1f
	ld	t3, SHARED_LAST(t1)
	bge	t3, t4, lane_find_thread
1:	srli	t3, a7, LANE_COUNT_BITS
	bnez	t3, lane_find_thread
	ld	t4, SHARED_COUNTER(t1)
	lla	t1, lanes
	slli	t3, a7, 3
	add	t1, t1, t3
	ld	t1, 0(t1)		/* its kind in the lower half, and its result in the upper */
	beqz	t1, lane_find_thread
	bnez	t4, .Lcount
.Lcounted:
	andi	t3, t1, 1 << LANE_CONSTANT_BIT
	bnez	t3, .Lconstant
	mv	t1, a0			/* for a restart */
	restore_extras
	label	gate_start
	ecall
	label	lane_called
	jr	t2

.Lconstant:
	restore_extras
	srai	a0, t1, 32
	label	lane_answered
	jr	t2

.Lcount:
	li	t3, 1
	amoadd.d zero, t3, (t4)
	j	.Lcounted
	label	lane_fast_end

	interruptible gate_forward

	function gate_restart
	.cfi_startproc
	li	a0, RESULT_RESTART
	ret
	.cfi_endproc

/* gate_spawn(number, arguments, child). The child may have no usable stack, so it starts on its runtime stack. */
	function gate_spawn
	.cfi_startproc
	load_call
	ecall
	beqz	a0, 1f
	ret
1:	.cfi_undefined ra
	sd	tp, SAVED(4)(t3)	/* as CLONE_SETTLS has left it */
	li	t4, CPU_FRAME_ROOM
	sub	sp, t3, t4
	mv	a0, t3
	call	spawn_child
	j	lane_leave
	.cfi_endproc

/* Once `running` is clear another thread may take the stack and the structure. */
	function gate_exit_clearing
	mv	a7, a0
	mv	a0, a1
	fence	rw, w
	sw	zero, 0(a2)
	ecall
	unimp

	label	gate_runtime

/* The way into the slow lane. The runtime stack is the thread's alternate signal stack, so sigaltstack finds it. */
	function lane_find_thread
	mv	t3, a0
	mv	t4, a1
	mv	t1, a7
	label	lane_finding_thread
	li	a0, 0
	addi	a1, sp, -ANSWER_DEPTH
	li	a7, __NR_sigaltstack
	ecall
	beqz	a0, 1f
	lb	a0, 0(a0)		/* no room for the answer: fault, as a store there would have */
1:	ld	a0, -ANSWER_DEPTH(sp)
	sd	zero, -ANSWER_DEPTH(sp)
	ld	a7, -ANSWER_SIZE_DEPTH(sp)
	add	a7, a7, a0
	li	a1, CPU_FRAME_ROOM
	add	a1, a1, a7
	untouched sd, a1
	sd	sp, SAVED(2)(a1)
	sd	t3, SAVED(10)(a1)
	sd	t4, SAVED(11)(a1)
	sd	t1, SAVED(17)(a1)
	save_from_stack 6, BORROWED_DEPTH
	save_from_stack 7, BORROWED_DEPTH - 8
	save_from_stack 28, EXTRAS_DEPTH
	save_from_stack 29, EXTRAS_DEPTH - 8
	sd	t2, THREAD_TAIL(a1)
	mv	sp, a7
	label	lane_slow
	.cfi_startproc
	.cfi_undefined ra
	call	lane_run
	j	lane_leave
	label	lane_trapped
	call	lane_dispatch
	j	lane_leave
	.cfi_endproc

	interruptible gate_substitute

	function raw_call
	.cfi_startproc
	mv	a7, a6
	ecall
	ret
	.cfi_endproc

/* The runtime's signal handler. The link register leads to the vDSO, whose rt_sigreturn would trap. */
	function signal_entry
	mv	a3, ra
	call	context_receive
	li	a7, __NR_rt_sigreturn
	ecall
	unimp

	label	gate_end

	.section .note.GNU-stack, "", @progbits
