/*
 * Starts a process that serves the sandbox from outside, and that neither the program nor its parent notices: no wait
 * sees it, it holds none of the program's files, and no signal to the program's group or terminal reaches it.
 */
#pragma once

#include "base/common.h"

/* For a function that calls one which never returns. AddressSanitizer would not know the stack, and would report that.
 */
#define ON_DETACHED_STACK __attribute__((no_sanitize_address, noinline))

struct detached {
	const char *name; /* as ps shows it */
	int *kept;        /* the only descriptors that stay open, in an array that it sorts; -1 is passed over */
	size_t kept_count;
	/* Runs in the caller's memory or a copy, in "/", not dumpable, and with every signal blocked. */
	void (*body)(void *argument);
	void *argument;
	/*
	 * It takes over the caller's memory when the caller executes a program or ends, which spares a copy. It waits
	 * until then, so all that `body` reads must last as long. The caller stays undumpable.
	 */
	bool inherits_memory;
};

/* Returns 0 or a negative errno. The process ends when `body` returns. */
MUST_CHECK int detached_start(const struct detached *detached);
