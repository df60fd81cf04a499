/*
 * Known sites: the patch lists that the launcher or a runtime hands to the next runtime. Without them, finding the C
 * library's sites is half of the time that the sandbox adds to an exec. They are never written to a file.
 */
#pragma once

#include "rewriter/rewriter.h"

#include <sys/stat.h>

/* Enough for the C library, its loader and a program or two. It counts against the limit on an exec's arguments. */
#define KNOWN_SITES_SIZE (16UL << 10)

/* The room that the code's entry would take, or 0 if it can have none. */
size_t patch_lists_entry_size(const struct stat *file, const struct rewrite *rewrite);
/* `entry` is aligned to 8, and has that much room. */
void patch_lists_write(void *entry, const struct code *code, const struct stat *file, const struct rewrite *rewrite);
/* The code's patch list, for rewrite_unpack(), or NULL. */
const void *patch_lists_find(const void *entries, size_t size, const struct code *code, const struct stat *file);

/* The lists travel on the next program's stack and count against RLIMIT_STACK, so a small stack gets none. */
bool patch_lists_fit_stack(void);
