/*
 * The dispatcher's entry, its two lanes and the gate. This page is execute-only where the CPU can do that.
 *
 * No instruction on the way to a call changes the flags. A signal may land on any: risc/context.c knows by the labels
 * what has been put aside so far, and so makes the context that the program would have had natively.
 */
#include "guards/caller_bitmap.h"
#include "sandboxd/runtime/cpu/arch/risc/offsets.h"
#include "sandboxd/runtime/entry/arch/risc/interruptible.h"

#include <asm/unistd.h>

#define SAVED_SP SAVED(31)
#define SAVED_STATE SAVED(33)

/* Runs stp or ldp on the registers that the way into the slow lane has not borrowed. */
.macro untouched_pairs action, thread
	.macro	pair first, second
	\action	x\()\first, x\()\second, [\thread, #SAVED(\first)]
	.endm
	pair	2, 3
	pair	4, 5
	pair	6, 7
	pair	9, 10
	pair	11, 12
	pair	18, 19
	pair	20, 21
	pair	22, 23
	pair	24, 25
	pair	26, 27
	pair	28, 29
	.purgem	pair
.endm

/* From (number, arguments, anything) to the kernel's registers, with the third in x9. */
.macro load_call
	mov	x8, x0
	mov	x9, x2
	ldp	x4, x5, [x1, #32]
	ldp	x2, x3, [x1, #16]
	ldp	x0, x1, [x1]
.endm

/* Makes the call, unless the word that the third argument points to says that a signal waits. */
.macro call_unless_signal_waits
	ldr	w10, [x9]
	cbnz	w10, gate_restart
	svc	#0
.endm

.macro load_lane
	adrp	x14, lanes
	add	x14, x14, :lo12:lanes
	ldr	x14, [x14, x8, lsl #3]	/* its kind in the lower half, and its result in the upper */
.endm

	.section .gate, "ax", @progbits

/* Leaves the slow lane, from the top of its stack. From here to lane_entry, thread->registers is the whole context. */
	function lane_leave
	add	x17, sp, #CPU_FRAME_ROOM
	ldr	w16, [x17, #THREAD_SIGNAL_WAITS]
	cbnz	w16, lane_exit_trap
	ldr	x16, [x17, #THREAD_TAIL]
	cbz	x16, lane_exit_trap
	ldr	x0, [x17, #SAVED_SP]
	tst	x0, #15			/* or the trampoline's load would fault */
	b.ne	lane_exit_trap
	ldp	x1, x2, [x17, #SAVED(16)]
	stp	x1, x2, [x0, #-BORROWED_DEPTH]
	mov	sp, x0
	ldr	x0, [x17, #SAVED_STATE]
	msr	nzcv, x0
	untouched_pairs ldp, x17
	ldp	x0, x1, [x17, #SAVED(0)]
	ldr	x8, [x17, #SAVED(8)]
	ldp	x13, x14, [x17, #SAVED(13)]
	ldr	x15, [x17, #SAVED(15)]
	ldr	x30, [x17, #SAVED(30)]
	mov	x17, x16
	br	x17
	/*
	 * The exit trap. It lies outside the gate, so it raises SIGSYS: only the return from a signal loads every
	 * register and the pc at once.
	 */
	label	lane_exit_trap
	mov	x8, #__NR_rt_sigreturn	/* one that even `guard caller:off` traps */
	mov	x0, #0			/* nothing that the kernel takes for a restart code */
	svc	#0
	label	lane_exit_trap_end
	udf	#0

/* Trampolines come here, with x16 and x17 on the stack and the address of their tail in x17. */
	.balign	64
	function lane_entry
	stp	x14, x15, [sp, #-EXTRAS_DEPTH]
	label	lane_extras_saved
	lsr	x14, x17, #BITMAP_ADDRESS_BITS
	cbnz	x14, lane_find_thread
	adrp	x16, caller_bitmap
	ldr	x16, [x16, :lo12:caller_bitmap]
	lsr	x14, x17, #BITMAP_TOP_SHIFT
	add	x14, x14, #BITMAP_TOP
	ldr	w14, [x16, x14, lsl #2]
	ubfx	x15, x17, #BITMAP_MIDDLE_SHIFT, #BITMAP_TOP_SHIFT - BITMAP_MIDDLE_SHIFT
	add	x14, x14, x15
	ldr	w14, [x16, x14, lsl #2]
	ubfx	x15, x17, #5, #BITMAP_MIDDLE_SHIFT - 5
	add	x14, x14, x15
	ldr	w14, [x16, x14, lsl #2]
	lsr	w14, w14, w17
	tbz	w14, #0, lane_find_thread	/* where lane_run() finds that it is no site */

	adrp	x16, lane_shared
	add	x16, x16, :lo12:lane_shared
	ldp	x14, x15, [x16, #SHARED_BELOW]
	sub	x14, x14, w0, uxtw
	sub	x15, x15, w0, uxtw
	bic	x14, x14, x15
	tbnz	x14, #63, lane_find_thread
	lsr	x14, x8, #LANE_COUNT_BITS
	cbnz	x14, lane_find_thread
	load_lane
	cbz	w14, lane_find_thread
	ldr	x15, [x16, #SHARED_COUNTER]
	cbnz	x15, .Lcount
.Lcounted:
	tbnz	w14, #LANE_CONSTANT_BIT, .Lconstant
	mov	x16, x0			/* for a restart */
	ldp	x14, x15, [sp, #-EXTRAS_DEPTH]
	label	gate_start
	svc	#0
	label	lane_called
	br	x17

.Lconstant:
	asr	x16, x14, #32
	ldp	x14, x15, [sp, #-EXTRAS_DEPTH]
	mov	x0, x16
	label	lane_answered
	br	x17

.Lcount:
	ldxr	x16, [x15]
	add	x16, x16, #1
	stxr	w14, x16, [x15]
	cbnz	w14, .Lcount
	load_lane
	b	.Lcounted
	label	lane_fast_end

	interruptible gate_forward

	function gate_restart
	.cfi_startproc
	mov	x0, #RESULT_RESTART
	ret
	.cfi_endproc

/* gate_spawn(number, arguments, child). The child may have no usable stack, so it starts on its runtime stack. */
	function gate_spawn
	.cfi_startproc
	load_call
	svc	#0
	cbz	x0, 1f
	ret
1:	.cfi_undefined x30
	sub	sp, x9, #CPU_FRAME_ROOM
	mov	x0, x9
	bl	spawn_child
	b	lane_leave
	.cfi_endproc

/* Once `running` is clear another thread may take the stack and the structure. */
	function gate_exit_clearing
	mov	x8, x0
	mov	x0, x1
	stlr	wzr, [x2]
	svc	#0
	udf	#0

	label	gate_runtime

/* The way into the slow lane. The runtime stack is the thread's alternate signal stack, so sigaltstack finds it. */
	function lane_find_thread
	mov	x14, x0
	mov	x15, x1
	mov	x16, x8
	label	lane_finding_thread
	mov	x0, #0
	sub	x1, sp, #ANSWER_DEPTH
	mov	x8, #__NR_sigaltstack
	svc	#0
	cbz	x0, 1f
	ldrb	w0, [x0]		/* no room for the answer: fault, as a store there would have */
1:	ldur	x0, [sp, #-ANSWER_DEPTH]
	stur	xzr, [sp, #-ANSWER_DEPTH]
	ldur	x1, [sp, #-ANSWER_SIZE_DEPTH]
	add	x1, x0, x1
	add	x1, x1, #CPU_FRAME_ROOM
	untouched_pairs stp, x1
	stp	x14, x15, [x1, #SAVED(0)]
	str	x16, [x1, #SAVED(8)]
	str	x13, [x1, #SAVED(13)]
	ldp	x0, x8, [sp, #-EXTRAS_DEPTH]
	stp	x0, x8, [x1, #SAVED(14)]
	ldp	x0, x8, [sp, #-BORROWED_DEPTH]
	stp	x0, x8, [x1, #SAVED(16)]
	mov	x0, sp
	stp	x30, x0, [x1, #SAVED(30)]
	mrs	x0, nzcv
	str	x0, [x1, #SAVED_STATE]
	str	x17, [x1, #THREAD_TAIL]
	sub	sp, x1, #CPU_FRAME_ROOM
	label	lane_slow
	.cfi_startproc
	.cfi_undefined x30
	bl	lane_run
	b	lane_leave
	label	lane_trapped
	bl	lane_dispatch
	b	lane_leave
	.cfi_endproc

	interruptible gate_substitute

	function raw_call
	.cfi_startproc
	mov	x8, x6
	svc	#0
	ret
	.cfi_endproc

/* The runtime's signal handler. The link register leads to the vDSO, whose rt_sigreturn would trap. */
	function signal_entry
	mov	x3, x30
	bl	context_receive
	mov	x8, #__NR_rt_sigreturn
	svc	#0
	udf	#0

	label	gate_end

	.section .note.GNU-stack, "", @progbits
