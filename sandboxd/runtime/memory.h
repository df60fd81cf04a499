/* The runtime's own memory. All of it lies in one zone of the address space, apart from the program's. */
#pragma once

#include "base/common.h"

extern size_t page_size;

/* Zeroed pages, or NULL. Only those that are touched cost anything. */
MUST_CHECK void *memory_map(size_t size);
/* A read-only view of a file's first `size` bytes, or NULL. */
MUST_CHECK void *memory_map_file(int fd, size_t size);
void memory_unmap(void *start, size_t size);
