#include "policy/tools/syntax/workspace.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLOCK_SIZE (32 << 10)

static void *grow(struct workspace *workspace, void *old, size_t old_size, size_t size)
{
	void *memory = size - old_size <= MEMORY_LIMIT - workspace->spent ? realloc(old, size) : NULL;

	if (!memory)
		longjmp(workspace->exhausted, 1);
	workspace->spent += size - old_size;
	return memory;
}

void *workspace_take(struct workspace *workspace, size_t size)
{
	size = align_up(larger(size, 1), 8);
	if (size > workspace->room) {
		size_t room = larger(size, BLOCK_SIZE);
		void **block = grow(workspace, NULL, 0, sizeof *block + room);

		*block = workspace->blocks;
		workspace->blocks = block;
		workspace->free = (char *)(block + 1);
		workspace->room = room;
	}
	workspace->free += size;
	workspace->room -= size;
	return memset(workspace->free - size, 0, size);
}

char *workspace_copy(struct workspace *workspace, const char *bytes, size_t length)
{
	return memcpy(workspace_take(workspace, length + 1), bytes, length);
}

char *workspace_format(struct workspace *workspace, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
	va_end(arguments);

	char *string = workspace_take(workspace, size);
	va_start(arguments, format);
	vsnprintf(string, size, format, arguments);
	va_end(arguments);
	return string;
}

void workspace_free(struct workspace *workspace)
{
	for (struct vector *vector = workspace->vectors; vector; vector = vector->next)
		free(vector->items);
	for (void **block = workspace->blocks, **next; block; block = next) {
		next = *block;
		free(block);
	}
}

void *vector_add(struct workspace *workspace, struct vector *vector, size_t item_size, size_t count)
{
	if (count > vector->capacity - vector->count || !vector->items) {
		size_t capacity = larger((vector->count + count) * 3 / 2, 1024 / item_size + 1);

		if (!vector->items) {
			vector->next = workspace->vectors;
			workspace->vectors = vector;
		}
		vector->items = grow(workspace, vector->items, vector->capacity * item_size, capacity * item_size);
		vector->capacity = capacity;
	}
	vector->count += count;
	return memset((char *)vector->items + (vector->count - count) * item_size, 0, count * item_size);
}

uint32_t vector_add_bytes(struct workspace *workspace, struct vector *vector, const void *bytes, size_t length)
{
	memcpy(vector_add(workspace, vector, 1, length + 1), bytes, length);
	return vector->count - length - 1;
}
