/*
 * Finding and planning the C library's sites is half of what the sandbox adds to an exec, so a process remembers its
 * plans and hands them to the next. They never leave the sandbox's own memory, which is read-only between additions.
 */
#pragma once

#include "rewriter/rewriter.h"

#include <sys/stat.h>

/* Room for the C library, its loader and a program or two. It comes out of the room for an exec's arguments. */
#define KNOWN_SITES_SIZE (16UL << 10)

/* Gives the same as rewrite_list_patches(), but for `sites`. Needs objects_lock(). */
MUST_CHECK int known_sites_get(struct rewrite *rewrite, const struct code *code, const struct stat *file,
                               struct arena *scratch);

/* What must survive an exec. Plans are only ever added, so the bytes stay valid without a lock. */
size_t known_sites_state(const void **state);
void known_sites_start(const void *state, size_t size);
