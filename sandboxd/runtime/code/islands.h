/* The memory of an object's trampolines. Needs objects_lock(). */
#pragma once

#include "sandboxd/runtime/code/code.h"

/* Maps, writable, each of the rewrite's islands that it finds a place for. */
void islands_place(struct loaded *loaded, struct rewrite *rewrite);

/* Makes them executable, and execute-only where the CPU can. 0 or a negative errno. */
MUST_CHECK long islands_protect(const struct loaded *loaded);

void islands_release(struct loaded *loaded);
