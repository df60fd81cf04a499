/*
 * The zone is not reserved by a mapping, which would count against RLIMIT_AS. It is handed out in granules, downwards
 * from the runtime's image. The lowest page of each mapping's granules stays unmapped, to stop a stack that overflows.
 */
#include "sandboxd/runtime/memory/zone.h"

#include "runtime_arch.h"
#include "sandboxd/runtime/memory/lock.h"
#include "sandboxd/runtime/memory/sandbox.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#define GRANULES (RUNTIME_ZONE_SIZE / GRANULE)
#define SMALLEST_BLOCK 32UL
#define BLOCK_ORDERS 11 /* up to 32 KiB */
#define CHUNK (112UL << 10)
#define ZEROED (MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK) /* MAP_STACK keeps huge pages away */

extern const char runtime_end[];

FROZEN size_t page_size;
static FROZEN uintptr_t zone_top;

static struct lock zone_lock, blocks_lock;
static size_t first_free;
static void *free_blocks[BLOCK_ORDERS];
static char *chunk;
static size_t chunk_left;
static SPARSE uint64_t taken[GRANULES / 64];

void memory_start(size_t size_of_page)
{
	page_size = size_of_page;
	zone_top = align_down((uintptr_t)sandbox.settings, GRANULE);
}

bool memory_overlaps_zone(uintptr_t start, size_t size)
{
	uintptr_t bottom = zone_top - RUNTIME_ZONE_SIZE;

	start = cpu_untagged(start);
	return size && start < (uintptr_t)runtime_end && (start >= bottom || size > bottom - start);
}

static size_t granules_for(size_t size)
{
	return align_up(size + page_size, GRANULE) / GRANULE;
}

static bool is_taken(size_t granule)
{
	return taken[granule / 64] >> granule % 64 & 1;
}

static void flip(size_t first, size_t count)
{
	for (size_t granule = first; granule < first + count; granule++)
		taken[granule / 64] ^= 1UL << granule % 64;
}

static uintptr_t reserve(size_t count)
{
	uintptr_t start = 0;

	lock_take(&zone_lock);
	while (first_free < GRANULES && is_taken(first_free))
		first_free++;
	for (size_t granule = first_free, run = 0; granule < GRANULES && !start; granule++) {
		if (taken[granule / 64] == UINT64_MAX)
			granule |= 63;
		run = is_taken(granule) ? 0 : run + 1;
		if (run == count) {
			flip(granule + 1 - count, count);
			start = zone_top - (granule + 1) * GRANULE + page_size;
		}
	}
	lock_release(&zone_lock);
	return start;
}

static void unreserve(uintptr_t start, size_t count)
{
	size_t first = (zone_top - align_down(start - page_size, GRANULE)) / GRANULE - count;

	lock_take(&zone_lock);
	flip(first, count);
	first_free = smaller(first_free, first);
	lock_release(&zone_lock);
}

/* The mapping starts `skip` bytes into the addresses that are reserved for it. */
static void *map(size_t size, size_t skip, int protection, int flags, int fd)
{
	if (!size || size > RUNTIME_ZONE_SIZE)
		return NULL;
	for (uintptr_t start; (start = reserve(granules_for(size)));) {
		long result =
		        RAW(mmap, start + skip, size, protection, flags | MAP_PRIVATE | MAP_FIXED_NOREPLACE, fd, 0);

		if (!raw_failed(result))
			return (void *)result;
		/* Granules where the kernel has put something else stay taken. */
		if (result != -EEXIST) {
			unreserve(start, granules_for(size));
			break;
		}
	}
	return NULL;
}

void *memory_map(size_t size)
{
	return map(size, 0, PROT_READ | PROT_WRITE, ZEROED, -1);
}

void *memory_map_stack(size_t size)
{
	return map(size, granules_for(size) * GRANULE - page_size - size, PROT_READ | PROT_WRITE, ZEROED, -1);
}

void *memory_reserve(size_t size)
{
	return (void *)reserve(granules_for(size));
}

void *memory_map_file(int fd, size_t size)
{
	return map(size, 0, PROT_READ, 0, fd);
}

void memory_populate(const void *start, size_t size)
{
	uintptr_t first = align_down((uintptr_t)start, page_size), end = align_up((uintptr_t)start + size, page_size);

	if (end - first > page_size)
		RAW(madvise, first, end - first, MADV_POPULATE_WRITE);
}

long memory_freeze(void *start, size_t size)
{
	long error = RAW(mprotect, start, size, PROT_READ);

	/* mseal is missing before Linux 6.10; the monitor refuses calls on these pages in any case. */
	if (!error && sandbox.settings->may_seal)
		RAW(mseal, start, size, 0);
	return error;
}

void memory_unmap(void *start, size_t size)
{
	if (start && RAW(munmap, start, size) == 0)
		unreserve((uintptr_t)start, granules_for(size));
}

static unsigned order_of(size_t size)
{
	unsigned order = 0;

	while (order < BLOCK_ORDERS && SMALLEST_BLOCK << order < size)
		order++;
	return order;
}

static void *carve(size_t size)
{
	if (chunk_left < size) {
		chunk = memory_map(CHUNK);
		chunk_left = chunk ? CHUNK : 0;
	}
	if (!chunk)
		return NULL;
	chunk_left -= size;
	return chunk + chunk_left;
}

void *memory_take(size_t size)
{
	unsigned order = order_of(size);

	if (order == BLOCK_ORDERS)
		return memory_map(size);
	lock_take(&blocks_lock);

	void **block = free_blocks[order];

	if (block) {
		free_blocks[order] = *block;
		memset(block, 0, larger(size, sizeof *block));
	} else {
		block = carve(SMALLEST_BLOCK << order);
	}
	lock_release(&blocks_lock);
	return block;
}

void memory_give(void *block, size_t size)
{
	unsigned order = order_of(size);

	if (order == BLOCK_ORDERS) {
		memory_unmap(block, size);
	} else if (block) {
		lock_take(&blocks_lock);
		*(void **)block = free_blocks[order];
		free_blocks[order] = block;
		lock_release(&blocks_lock);
	}
}

void memory_lock(void)
{
	lock_take(&blocks_lock);
	lock_take(&zone_lock);
}

void memory_unlock(void)
{
	lock_release(&zone_lock);
	lock_release(&blocks_lock);
}
