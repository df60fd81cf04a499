/* The runtime's allocator. All its memory lies in the zone: one range of addresses, apart from the program's. */
#pragma once

#include "base/common.h"

#define GRANULE (256UL << 10) /* the unit in which the zone is handed out */

extern size_t page_size;

/* Zeroed pages, or NULL. Only those that are touched cost anything. */
MUST_CHECK void *memory_map(size_t size);
/*
 * As memory_map(), for whole pages. The mapping ends where a granule ends, and the rest of its granules stays unmapped.
 */
MUST_CHECK void *memory_map_stack(size_t size);
/* Addresses for the caller to map as it needs them, or NULL. They count against no limit until then. */
MUST_CHECK void *memory_reserve(size_t size);
/* A read-only view of a file's first `size` bytes, or NULL. */
MUST_CHECK void *memory_map_file(int fd, size_t size);
/* For memory that is about to be written. One call maps several pages at half the cost of their page faults. */
void memory_populate(const void *start, size_t size);
/* Makes a mapping read-only for good. 0 or a negative errno. */
MUST_CHECK long memory_freeze(void *start, size_t size);
void memory_unmap(void *start, size_t size);

/* Small zeroed blocks, or NULL. Give one back with the size that it was taken with. */
MUST_CHECK void *memory_take(size_t size);
void memory_give(void *block, size_t size);

/* Whether any of the range is in the zone. */
bool memory_overlaps_zone(uintptr_t start, size_t size);

void memory_start(size_t size_of_page);

/* Held around a fork, so that the child never copies the allocator in the middle of a change. */
void memory_lock(void);
void memory_unlock(void);
