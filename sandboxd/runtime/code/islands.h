/* Maps, protects and unmaps an object's islands: the memory that holds its trampolines. Hold objects_lock(). */
#pragma once

#include "sandboxd/runtime/code/code.h"

/*
 * Maps each island that the patch list needs, writable and at a random address within reach. One that finds no place
 * keeps a NULL `start`.
 */
void islands_place(struct loaded *loaded, struct rewrite *rewrite);

/* PROT_EXEC makes the islands execute-only where the CPU supports that. Returns 0 or a negative errno. */
MUST_CHECK long islands_protect(const struct loaded *loaded, int protection);

void islands_release(struct loaded *loaded);
