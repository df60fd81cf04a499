/*
 * Under the full floor the kernel refuses all that is not certainly permitted. This has the supervisor make the
 * permitted calls among those. Nothing here is trusted, since the supervisor judges each call again.
 */
#pragma once

#include "sandboxd/monitor/outcome.h"
#include "sandboxd/runtime/cpu/call_maker.h"
#include "sandboxd/runtime/memory/sandbox.h"

static inline bool is_delegated(enum call_id call)
{
	return sandbox.settings->call_marks[call] & CALL_IS_DELEGATED;
}

/* In the place of monitor_call(), for a delegated call. */
struct outcome delegation_call(struct call *call);

/* Makes a call that the monitor has permitted with `is_delegated` set. `make_here` would give it to the kernel. */
long delegation_make(struct call *call, call_maker *make_here);

/* For a handler's own call, to which the kernel has given this result. */
long delegation_for_handler(long number, const uint64_t arguments[CALL_ARGUMENTS], long result);
