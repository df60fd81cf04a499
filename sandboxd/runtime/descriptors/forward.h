/* Makes a permitted call at a gate. While it may block, the thread's temporary descriptors hold up no other thread. */
#pragma once

#include "sandboxd/runtime/cpu/call_maker.h"

/* Makes the call as it stands, through the gate that the program's own filter judges. */
long call_forward(const struct call *call);

/* Makes another call in its stead, through the runtime's gate. Use RAW() for a call that cannot block. */
long call_substitute(const struct call *call, long number, const uint64_t arguments[CALL_ARGUMENTS]);
#define SUBSTITUTE(call, name, ...) call_substitute(call, __NR_##name, (const uint64_t[CALL_ARGUMENTS]){__VA_ARGS__})
