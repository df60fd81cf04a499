#include "sandboxd/runtime/code/regions.h"

#include "sandboxd/runtime/memory.h"

#include <string.h>

static struct region *regions;
static size_t count, capacity;
static uint64_t version; /* odd during a change */

static void mark_change(void)
{
	__atomic_thread_fence(__ATOMIC_RELEASE);
	__atomic_store_n(&version, version + 1, __ATOMIC_RELAXED);
	__atomic_thread_fence(__ATOMIC_RELEASE);
}

static size_t index_among(const struct region *array, size_t length, uintptr_t address)
{
	size_t low = 0, high = length;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (array[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct region *regions_from(uintptr_t address)
{
	size_t index = index_among(regions, count, address);

	return index < count ? &regions[index] : NULL;
}

bool regions_peek(uintptr_t address, struct region *found)
{
	uint64_t before = __atomic_load_n(&version, __ATOMIC_ACQUIRE);
	/* In this order: an array is never shorter than a count that was read before it. */
	size_t length = __atomic_load_n(&count, __ATOMIC_ACQUIRE);
	const struct region *array = __atomic_load_n(&regions, __ATOMIC_ACQUIRE);
	size_t index = index_among(array, length, address);

	*found = index < length ? array[index] : (struct region){0};
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return before % 2 == 0 && __atomic_load_n(&version, __ATOMIC_RELAXED) == before;
}

bool regions_surely_miss(uintptr_t start, size_t size)
{
	struct region next;

	return regions_peek(start, &next) && (!next.end || (next.start > start && next.start - start >= size));
}

/* The old array stays, as a reader without the lock may be in it. All of them together are smaller than the new one. */
static bool grow(void)
{
	size_t more = capacity ? 2 * capacity : 16;
	struct region *grown = memory_take(more * sizeof *grown);

	if (!grown)
		return false;
	memcpy(grown, regions, count * sizeof *grown);
	__atomic_store_n(&regions, grown, __ATOMIC_RELEASE);
	capacity = more;
	return true;
}

bool regions_add(struct region region)
{
	if (count == capacity && !grow())
		return false;

	size_t index = index_among(regions, count, region.start);

	mark_change();
	memmove(&regions[index + 1], &regions[index], (count++ - index) * sizeof region);
	regions[index] = region;
	mark_change();
	return true;
}

void regions_delete(struct region *region)
{
	mark_change();
	memmove(region, region + 1, (size_t)(&regions[--count] - region) * sizeof *region);
	mark_change();
}
