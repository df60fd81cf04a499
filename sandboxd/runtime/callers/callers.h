/* Who makes a call: walks the program's stack and names what is on it. */
#pragma once

#include "policy/core/eval/eval.h"
#include "sandboxd/runtime/cpu/call_maker.h"

/* Whether the call is made `at`, `from` or `via` a place: the object, function or offset that a rule names. */
enum answer callers_match(const struct call *call, enum relation relation, uint32_t place);

/* "libc.so.6:open64+0x51": the system call instruction. */
void callers_print_site(struct text *text, const struct call *call);
/* "cat+0x2a41": the nearest frame outside the C library and its loader, or "?". */
void callers_print_caller(struct text *text, const struct call *call);
