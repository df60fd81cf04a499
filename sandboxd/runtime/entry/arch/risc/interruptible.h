/* For the lanes.S of AArch64 and RISC-V: the frame of a gate function whose call a signal can cancel. */
#pragma once

#include "sandboxd/runtime/cpu/arch/labels.h"

#ifdef __ASSEMBLER__
/* clang-format off */
/*
 * Defines NAME_unless() of risc.h from the CPU's macros `load_call` and `call_unless_signal_waits`. If a signal arrives
 * between NAME_check and the call, context_interrupt() moves the thread to gate_restart.
 */
.macro interruptible name
	function \name\()_unless
	.cfi_startproc
	load_call
	label	\name\()_check
	call_unless_signal_waits
	label	\name\()_done
	ret
	.cfi_endproc
.endm
/* clang-format on */
#endif
