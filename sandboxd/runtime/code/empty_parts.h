/* Asks the supervisor's site cache which parts of large code need no search. */
#pragma once

#include "rewriter/rewriter.h"

/*
 * Call this before objects_lock(), if the next may be called under it. Otherwise that could wait for a fork which has
 * claimed the descriptor table, and which itself waits for the lock.
 */
void empty_parts_prepare(size_t size);

/* The value for code->empty_parts; 0 if nothing is known. */
uint64_t empty_parts_of(const struct code *code, int fd);
