/* A bump allocator over memory that the caller owns. Nothing is freed alone: reset `used` to free all that followed. */
#pragma once

#include "base/common.h"

struct arena {
	char *base; /* aligned to 16 */
	size_t size;
	size_t used;
};

/* Zeroed room for `count` items, aligned to 16, or NULL if it does not fit. */
MUST_CHECK void *arena_take(struct arena *arena, size_t count, size_t item_size);
