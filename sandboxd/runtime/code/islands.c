#include "sandboxd/runtime/code/islands.h"

#include "base/kernel.h"
#include "base/raw.h"
#include "guards/caller_bitmap.h"
#include "runtime_arch.h"
#include "sandboxd/runtime/code/code_ranges.h"
#include "sandboxd/runtime/memory/zone.h"

#include <sys/mman.h>

#define TRIES 6 /* on each side of the code */
#define RANDOM_TRIES 4
#define SPREAD (256UL << 20)

/* A low address is passed only as a hint. With a fixed one, a privileged process could map below vm.mmap_min_addr. */
static bool map_at(uintptr_t start, size_t size)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE | (start < LOWEST_ADDRESS ? 0 : MAP_FIXED_NOREPLACE);
	long result = RAW(mmap, start, size, PROT_READ | PROT_WRITE, flags, -1, 0);

	if (!raw_failed(result) && (uintptr_t)result != start)
		RAW(munmap, result, size);
	return (uintptr_t)result == start;
}

/*
 * Tries random addresses between the bounds, and then the two ends. Where jumps have a short reach, the only free
 * addresses may be at an end.
 */
static uint8_t *map_between(const struct island *island, uintptr_t low, uintptr_t high, const uint32_t *randoms)
{
	uintptr_t lowest = island->high > LOWEST_ADDRESS ? LOWEST_ADDRESS : page_size;

	low = align_up(larger(larger(low, island->low), lowest), page_size);
	high = smaller(high, island->high);
	if (high < low + island->size)
		return NULL;

	size_t last = (high - low - island->size) / page_size;

	for (unsigned try = 0; try < TRIES; try++) {
		size_t page = try < RANDOM_TRIES ? randoms[try] % (last + 1) : try == RANDOM_TRIES ? last : 0;
		uintptr_t start = low + page * page_size;

		if (caller_bitmap_reaches(start + island->size - 1) && !memory_overlaps_zone(start, island->size) &&
		    map_at(start, island->size))
			return (uint8_t *)start;
	}
	return NULL;
}

/* Below the code is preferred, as a program's heap grows above it. */
static uint8_t *place(struct loaded *loaded, const struct island *island)
{
	const struct object *object = &loaded->object;
	uint32_t randoms[RANDOM_TRIES];

	if (RAW(getrandom, randoms, sizeof randoms) != sizeof randoms)
		return NULL;

	uint8_t *start = map_between(island, larger(object->start, SPREAD) - SPREAD, object->start, randoms);

	if (!start)
		start = map_between(island, object->end, island->high, randoms);
	if (!start ||
	    code_ranges_add((struct code_range){(uintptr_t)start, (uintptr_t)start + island->size, loaded, true}))
		return start;
	RAW(munmap, start, island->size);
	return NULL;
}

void islands_place(struct loaded *loaded, struct rewrite *rewrite)
{
	for (size_t i = 0; i < ISLAND_LIMIT; i++) {
		struct island *island = &loaded->islands[i];

		*island = rewrite->islands[i];
		island->size = align_up(island->size, page_size);
		island->start = rewrite->islands[i].start = island->size ? place(loaded, island) : NULL;
	}
}

long islands_protect(const struct loaded *loaded, int protection)
{
	long error = 0;

	for (const struct island *island = loaded->islands; island < loaded->islands + ISLAND_LIMIT && !error;
	     island++) {
		if (!island->start)
			continue;
		cpu_clean_code(island->start, island->size);
		error = RAW(mprotect, island->start, island->size, protection);
	}
	return error;
}

void islands_release(struct loaded *loaded)
{
	for (struct island *island = loaded->islands; island < loaded->islands + ISLAND_LIMIT; island++) {
		if (!island->start)
			continue;
		code_ranges_delete(code_ranges_from((uintptr_t)island->start));
		RAW(munmap, island->start, island->size);
		island->start = NULL;
	}
}
