#include "sandboxd/runtime/code/regions.h"

#include "sandboxd/runtime/memory.h"

#include <string.h>

static struct region *regions;
static size_t count, capacity;

static size_t index_from(uintptr_t address)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (regions[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct region *regions_from(uintptr_t address)
{
	size_t index = index_from(address);

	return index < count ? &regions[index] : NULL;
}

static bool grow(void)
{
	size_t more = capacity ? 2 * capacity : 16;
	struct region *grown = memory_take(more * sizeof *grown);

	if (!grown)
		return false;
	memcpy(grown, regions, count * sizeof *grown);
	memory_give(regions, capacity * sizeof *grown);
	regions = grown;
	capacity = more;
	return true;
}

bool regions_add(struct region region)
{
	if (count == capacity && !grow())
		return false;

	size_t index = index_from(region.start);

	memmove(&regions[index + 1], &regions[index], (count++ - index) * sizeof region);
	regions[index] = region;
	return true;
}

void regions_delete(struct region *region)
{
	memmove(region, region + 1, (size_t)(&regions[--count] - region) * sizeof *region);
}
