/* This process's known sites. Their memory is read-only except while an entry is added. */
#pragma once

#include "sandboxd/abi/patch_lists.h"

/* The code's patch list, for rewrite_unpack(), or NULL. Hold objects_lock() for both. */
const void *known_sites_find(const struct code *code, const struct stat *file);
void known_sites_add(const struct code *code, const struct stat *file, const struct rewrite *rewrite);

/*
 * known_sites_state() gives the bytes to hand on at an exec, and known_sites_start() takes them in the next program.
 * Entries are only appended, so the bytes stay valid without a lock while another thread adds one.
 */
size_t known_sites_state(const void **state);
void known_sites_start(const void *state, size_t size);
