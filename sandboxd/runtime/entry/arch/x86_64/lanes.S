/*
 * The dispatcher's entry, its two lanes and the gate. This page is execute-only where the CPU can do that.
 *
 * Nothing here touches the program's stack. A signal may land on any instruction: context.c knows by the labels what
 * has been put aside so far, and so makes the context that the program would have had natively.
 */
#include "guards/caller_bitmap.h"
#include "guards/gate.h"
#include "offsets.h"
#include "sandboxd/runtime/cpu/arch/labels.h"
#include "sandboxd/runtime/entry/commands.h"

#include <asm/unistd.h>

/* Undoes lahf and seto. Destroys rax. */
.macro restore_flags
	mov	%gs:THREAD_FLAGS, %eax
	add	$127, %al
	sahf
.endm

/* Runs `action` on each register that the C code may change, with its offset in struct registers. */
.macro each_register action
	.set	.Lindex, 0
	.irp	register, r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx
	\action	\register, SAVED(.Lindex)
	.set	.Lindex, .Lindex + 1
	.endr
.endm
.macro save register, place:vararg
	mov	%\register, %gs:\place
.endm
.macro reload register, place:vararg
	mov	%gs:\place, %\register
.endm

/* From (number, arguments) to the kernel's registers. */
.macro load_call
	mov	%rdi, %rax
	mov	(%rsi), %rdi
	mov	16(%rsi), %rdx
	mov	24(%rsi), %r10
	mov	32(%rsi), %r8
	mov	40(%rsi), %r9
	mov	8(%rsi), %rsi
.endm

/*
 * Makes a call unless a signal waits. If one arrives between NAME_check and the call, context_interrupt() moves the
 * thread to gate_restart.
 */
.macro interruptible name
	function \name
	.cfi_startproc
	load_call
	label	\name\()_check
	cmpl	$0, %gs:THREAD_SIGNAL_WAITS
	jne	gate_restart
	syscall
	label	\name\()_done
	ret
	.cfi_endproc
.endm

	.section .gate, "ax", @progbits

/* Leaves the slow lane. From here to lane_entry, thread->registers is the program's whole context. */
	function lane_leave
	cmpl	$0, %gs:THREAD_SIGNAL_WAITS
	jne	.Lexit_trap
	pushq	%gs:SAVED_RFLAGS
	popfq
	each_register reload
	mov	%gs:SAVED_RAX, %rax
	mov	%gs:SAVED_RCX, %rcx
	mov	%gs:SAVED_RSP, %rsp
	jmp	*%gs:SAVED_RIP
	/*
	 * The exit trap. It lies outside the gate, so it raises SIGSYS, whose context has the vector state that the
	 * program's signal frame needs.
	 */
.Lexit_trap:
	mov	$__NR_rt_sigreturn, %eax	/* one that even `guard caller:off` traps */
	syscall
	label	lane_exit_trap_end
	ud2

/* Trampolines come here, with the address after their site in rcx. */
	.balign	64
	function lane_entry
	mov	%rcx, %gs:THREAD_RESUME
	label	lane_resume_saved
	mov	%rax, %gs:THREAD_NUMBER
	label	lane_number_saved
	lahf
	seto	%al
	mov	%eax, %gs:THREAD_FLAGS
	label	lane_flags_saved

	mov	caller_bitmap(%rip), %r11
	mov	%rcx, %rax
	shr	$BITMAP_TOP_SHIFT, %rax
	cmp	$BITMAP_TOP_WORDS, %rax
	jae	.Lstray
	mov	4 * BITMAP_TOP(%r11, %rax, 4), %eax
	shr	$BITMAP_MIDDLE_SHIFT, %ecx
	and	$BITMAP_MIDDLE_WORDS - 1, %ecx
	add	%ecx, %eax
	mov	(%r11, %rax, 4), %eax
	mov	%gs:THREAD_RESUME, %ecx
	lea	(%r11, %rax, 4), %r11
	mov	%ecx, %eax
	shr	$5, %eax
	and	$BITMAP_LEAF_WORDS - 1, %eax
	mov	(%r11, %rax, 4), %eax
	bt	%ecx, %eax
	jnc	.Lstray

/* A trapped call joins here. */
	label	lane_checked
	mov	%gs:THREAD_DESCRIPTORS, %r11
	mov	%edi, %ecx
	sub	DESCRIPTORS_FIRST(%r11), %ecx
	cmp	DESCRIPTORS_SPAN(%r11), %ecx
	jb	.Lslow
	mov	%gs:THREAD_NUMBER, %ecx
	cmp	%gs:THREAD_FAST_LIMIT, %ecx
	jae	.Lslow
	and	$LANE_COUNT - 1, %ecx
	lea	lanes(%rip), %r11
	cmpl	$LANE_KIND_FORWARD, LANE_KIND(%r11, %rcx, 8)
	jb	.Lby_command
	ja	.Lconstant
.Lforward:
	incq	%gs:THREAD_FAST_CALLS
	restore_flags
	mov	%gs:THREAD_NUMBER, %rax
	label	gate_start
	syscall
	label	lane_called
	mov	%gs:THREAD_RESUME, %rcx
	jmp	*%rcx
	label	lane_called_end

.Lconstant:
	movslq	LANE_RESULT(%r11, %rcx, 8), %r11
	incq	%gs:THREAD_FAST_CALLS
	restore_flags
	mov	%r11, %rax
	mov	%gs:THREAD_RESUME, %rcx
	jmp	*%rcx

/* See forwarded_commands in dispatch.c. */
.Lby_command:
	mov	LANE_RESULT(%r11, %rcx, 8), %eax
	sub	$COMMAND_COUNT, %eax
	jb	.Lslow
	cmp	$COMMAND_COUNT, %esi
	jae	.Lslow
	mov	%esi, %ecx
	and	$COMMAND_COUNT - 1, %ecx
	add	%ecx, %eax
	shr	$5, %eax
	lea	forwarded_commands(%rip), %r11
	mov	(%r11, %rax, 4), %eax
	bt	%ecx, %eax
	jc	.Lforward
	jmp	.Lslow

.Lstray:
	lea	guards_stray_entry(%rip), %rcx
	jmp	1f
.Lslow:
	lea	dispatch(%rip), %rcx
1:	restore_flags
	each_register save
	mov	%rsp, %gs:SAVED_RSP
	mov	%gs:THREAD_SELF, %rsp	/* the stack ends where the thread begins */
	label	lane_slow
	.cfi_startproc
	.cfi_undefined rip
	pushfq
	pop	%rax
	cld
	mov	%rax, %gs:SAVED_RFLAGS
	mov	%rax, %gs:SAVED(3)	/* as the instruction leaves r11 and rcx */
	mov	%gs:THREAD_RESUME, %rax
	mov	%rax, %gs:SAVED_RCX
	mov	%rax, %gs:SAVED_RIP
	mov	%gs:THREAD_NUMBER, %rax
	mov	%rax, %gs:SAVED_RAX
	call	*%rcx
	jmp	lane_leave
	.cfi_endproc

	interruptible gate_forward

	function gate_restart
	.cfi_startproc
	mov	$RESULT_RESTART, %rax
	ret
	.cfi_endproc

/* gate_spawn(number, arguments, child). The child may have no usable stack, so it starts on its runtime stack. */
	function gate_spawn
	.cfi_startproc
	push	%rbx
	.cfi_adjust_cfa_offset 8
	.cfi_offset rbx, -16
	mov	%rdx, %rbx
	load_call
	syscall
	test	%rax, %rax
	jz	1f
	pop	%rbx
	.cfi_adjust_cfa_offset -8
	ret
1:	.cfi_undefined rip
	mov	%rbx, %rsp
	mov	%rbx, %rdi
	call	spawn_child
	jmp	lane_leave
	.cfi_endproc

/* gate_exit(number, status). Once `running` is clear another thread may take the stack and the structure. */
	function gate_exit
	mov	%rdi, %rax
	mov	%rsi, %rdi
	movl	$0, %gs:THREAD_RUNNING
	syscall
	ud2

	label	gate_runtime

	interruptible gate_substitute

	function raw_call
	.cfi_startproc
	mov	%rcx, %r10
	mov	8(%rsp), %rax
	syscall
	ret
	.cfi_endproc

/* Ends the runtime's signal handler. */
	function gate_sigreturn
	mov	$__NR_rt_sigreturn, %eax
	syscall
	ud2

	label	gate_end

	.section .note.GNU-stack, "", @progbits
