/*
 * A workspace holds the memory and the diagnostics of one compilation. The memory is all freed together, and has a
 * budget so that no policy can exhaust the host.
 */
#pragma once

#include "base/common.h"

#include <setjmp.h>

#define SOURCE_LIMIT (16 << 20) /* bytes, over all files */
#define RULE_LIMIT 100000
#define DEPTH_LIMIT 32 /* of includes, of YAML and of parentheses */
#define MEMORY_LIMIT (200 << 20)

/* An array that grows. Items are known by index, since growth moves them. */
struct vector {
	void *items;
	uint32_t count, capacity;
	struct vector *next;
};

struct workspace {
	jmp_buf exhausted; /* where a failed allocation jumps to */
	size_t spent;
	void *blocks;
	char *free;
	size_t room;
	struct vector *vectors;

	size_t source_bytes, rule_count;

	struct vector diagnostics;
	unsigned error_count, warning_count;
	bool wants_warnings;
	bool muted;  /* errors are dropped for now */
	bool halted; /* a limit was reached, and every pass stops */
};

/* Zeroed memory, aligned to 8. */
void *workspace_take(struct workspace *workspace, size_t size);
#define NEW(workspace, type) ((type *)workspace_take(workspace, sizeof(type)))
/* The bytes, and a NUL. */
char *workspace_copy(struct workspace *workspace, const char *bytes, size_t length);
PRINTF_LIKE(2, 3) char *workspace_format(struct workspace *workspace, const char *format, ...);
void workspace_free(struct workspace *workspace);

/* Adds zeroed items and returns the first. The vector must stay where it is until the workspace is freed. */
void *vector_add(struct workspace *workspace, struct vector *vector, size_t item_size, size_t count);
#define VECTOR_ADD(workspace, vector, type) ((type *)vector_add(workspace, vector, sizeof(type), 1))
/* Adds the bytes and a NUL to a vector of bytes, and returns their offset. */
uint32_t vector_add_bytes(struct workspace *workspace, struct vector *vector, const void *bytes, size_t length);
