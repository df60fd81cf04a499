/*
 * Makes a permitted call through the gate. While the call may block, other threads do not wait for this thread's
 * temporary descriptors; see temporary.h.
 */
#pragma once

#include "sandboxd/runtime/cpu/call_maker.h"

#include <asm/unistd.h>

/* Makes the call unchanged, through the forwarding gate, where the program's seccomp filter sees it. */
long call_forward(const struct call *call);

/* Makes another call instead, through the runtime's gate. Use RAW() for a call that cannot block. */
long call_substitute(const struct call *call, long number, const uint64_t arguments[CALL_ARGUMENTS]);
#define SUBSTITUTE(call, name, ...) call_substitute(call, __NR_##name, (const uint64_t[CALL_ARGUMENTS]){__VA_ARGS__})
