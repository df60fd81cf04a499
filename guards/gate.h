/*
 * The gate: the only system call instructions that the seccomp filter lets through without a trap. They lie in the
 * runtime. This header has what the runtime and the filter must agree on.
 */
#pragma once

/*
 * Call numbers that no kernel has. detox's filter answers them by killing the process or the thread. Unlike a signal,
 * that also ends a container's PID 1.
 */
#define GATE_KILL_PROCESS 0xde70c0
#define GATE_KILL_THREAD 0xde70c1

#ifndef __ASSEMBLER__
#include "base/common.h"

/* These addresses are as seccomp reports them: just after the instruction. The whole gate lies within one page. */
struct gate {
	uintptr_t start;         /* from here: calls forwarded for the program */
	uintptr_t runtime_start; /* from here: the runtime's calls, and those it substitutes */
	uintptr_t end;
};
#endif
