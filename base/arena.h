/*
 * A bump allocator over memory that the caller owns. Single allocations cannot be freed: setting `used` back to an
 * earlier value frees all that were made since.
 */
#pragma once

#include "base/common.h"

struct arena {
	char *base; /* aligned to 16 */
	size_t size;
	size_t used;
};

/* Zeroed memory for `count` items, aligned to 16, or NULL if it does not fit. */
MUST_CHECK void *arena_take(struct arena *arena, size_t count, size_t item_size);
