#include "base/arena.h"

#include <string.h>

void *arena_take(struct arena *arena, size_t count, size_t item_size)
{
	size_t start = align_up(arena->used, 16);
	size_t size;

	if (__builtin_mul_overflow(count, item_size, &size) || start > arena->size || size > arena->size - start)
		return NULL;
	arena->used = start + size;
	return memset(arena->base + start, 0, size);
}
