/*
 * The gate: the only system call instructions that the kernel lets through. The runtime and the seccomp filter agree
 * on what is here.
 */
#pragma once

/* Calls that no kernel has. Our filter answers them by ending the process or the thread, which, unlike a signal, also
 * ends a container's PID 1. */
#define GATE_KILL_PROCESS 0xde70c0
#define GATE_KILL_THREAD 0xde70c1

#ifndef __ASSEMBLER__
#include "base/common.h"

/* Addresses as seccomp sees them, just after the instruction. The whole gate lies within one page. */
struct gate {
	uintptr_t start;         /* from here: calls forwarded for the program */
	uintptr_t runtime_start; /* from here: the runtime's own and substituted calls */
	uintptr_t end;
};
#endif
