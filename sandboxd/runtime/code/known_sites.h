/*
 * Known sites: a cache of patch lists that a process hands on across exec. Without it, finding the C library's sites is
 * half of the time that the sandbox adds to an exec. The cache is never written to a file, and its memory is read-only
 * except while an entry is added.
 */
#pragma once

#include "rewriter/rewriter.h"

#include <sys/stat.h>

/* Enough for the C library, its loader and a program or two. It counts against the limit on an exec's arguments. */
#define KNOWN_SITES_SIZE (16UL << 10)

/*
 * Like rewrite_list_patches(), but answers from the cache if it can, and then leaves rewrite->sites unset. Hold
 * objects_lock().
 */
MUST_CHECK int known_sites_get(struct rewrite *rewrite, const struct code *code, const struct stat *file,
                               struct arena *scratch);

/*
 * known_sites_state() gives the bytes to hand on at an exec, and known_sites_start() takes them in the next program.
 * Entries are only appended, so the bytes stay valid without a lock while another thread adds one.
 */
size_t known_sites_state(const void **state);
void known_sites_start(const void *state, size_t size);
