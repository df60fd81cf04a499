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

/* The code's patch list, for rewrite_unpack(), or NULL. Hold objects_lock() for both. */
const void *known_sites_find(const struct code *code, const struct stat *file);
void known_sites_add(const struct code *code, const struct stat *file, const struct rewrite *rewrite);

/*
 * known_sites_state() gives the bytes to hand on at an exec, and known_sites_start() takes them in the next program.
 * Entries are only appended, so the bytes stay valid without a lock while another thread adds one.
 */
size_t known_sites_state(const void **state);
void known_sites_start(const void *state, size_t size);
