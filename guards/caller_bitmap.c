#include "guards/caller_bitmap.h"

#include "base/raw.h"

#include <errno.h>
#include <sys/mman.h>

/*
 * Two words of bookkeeping follow the top level. TAKEN counts the words that have been allocated from FIRST_FREE on.
 * SPARE is the head of the list of free leaves, which are linked through their first words.
 */
#define TAKEN (BITMAP_TOP + BITMAP_TOP_WORDS)
#define SPARE (TAKEN + 1)
#define FIRST_FREE (TAKEN + BITMAP_LEAF_WORDS)

#define GROWTH (64UL << 10)

static size_t mapped_size(uint32_t taken)
{
	return align_up((FIRST_FREE + taken) * sizeof(uint32_t), GROWTH);
}

static size_t top_index(uintptr_t address)
{
	return BITMAP_TOP + (address >> BITMAP_TOP_SHIFT);
}

static size_t middle_index(const uint32_t *pool, uintptr_t address)
{
	return pool[top_index(address)] + (address >> BITMAP_MIDDLE_SHIFT) % BITMAP_MIDDLE_WORDS;
}

static size_t leaf_index(const uint32_t *pool, uintptr_t address)
{
	return pool[middle_index(pool, address)] + (address >> 5) % BITMAP_LEAF_WORDS;
}

bool caller_bitmap_reaches(uintptr_t address)
{
	return address >> BITMAP_TOP_SHIFT < BITMAP_TOP_WORDS;
}

bool caller_bitmap_has(const uint32_t *pool, uintptr_t address)
{
	return caller_bitmap_reaches(address) && pool[leaf_index(pool, address)] >> address % 32 & 1;
}

static int map(void *start, size_t size, int protection)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK | MAP_FIXED_NOREPLACE;
	long result = RAW(mmap, start, size, protection, flags, -1, 0);

	return raw_failed(result) ? (int)result : 0;
}

/*
 * Allocates the level below an entry, unless it exists. The entry is read with an atomic write, so that a fresh page
 * takes one fault, and not one for the read and another for the write.
 */
static bool add_level(uint32_t *pool, size_t entry, uint32_t words)
{
	if (__atomic_fetch_add(&pool[entry], 0, __ATOMIC_RELAXED))
		return true;
	if (words == BITMAP_LEAF_WORDS && pool[SPARE]) {
		uint32_t leaf = pool[SPARE];

		pool[SPARE] = pool[leaf];
		pool[leaf] = 0;
		__atomic_store_n(&pool[entry], leaf, __ATOMIC_RELEASE);
		return true;
	}

	uint32_t start = FIRST_FREE + pool[TAKEN];
	size_t size = mapped_size(pool[TAKEN]), more = mapped_size(pool[TAKEN] + words) - size;

	if (size + more > BITMAP_POOL_SIZE || (more && map((char *)pool + size, more, PROT_READ | PROT_WRITE) < 0))
		return false;
	pool[TAKEN] += words;
	pool[entry] = start;
	return true;
}

static int protect(uint32_t *pool, int protection)
{
	return (int)RAW(mprotect, pool, mapped_size(pool[TAKEN]), protection);
}

int caller_bitmap_start(uint32_t *pool)
{
	return map(pool, mapped_size(0), PROT_READ);
}

int caller_bitmap_add(uint32_t *pool, const uintptr_t *addresses, size_t count)
{
	int error = protect(pool, PROT_READ | PROT_WRITE);

	if (error)
		return error;
	/* Allocate every level first, so that a failure sets no bit. */
	for (size_t i = 0; i < count && !error; i++) {
		if (i && addresses[i] >> BITMAP_MIDDLE_SHIFT == addresses[i - 1] >> BITMAP_MIDDLE_SHIFT)
			continue;
		if (!caller_bitmap_reaches(addresses[i]) ||
		    !add_level(pool, top_index(addresses[i]), BITMAP_MIDDLE_WORDS) ||
		    !add_level(pool, middle_index(pool, addresses[i]), BITMAP_LEAF_WORDS))
			error = -ENOMEM;
	}
	for (size_t i = 0; i < count && !error; i++)
		__atomic_fetch_or(&pool[leaf_index(pool, addresses[i])], 1U << addresses[i] % 32, __ATOMIC_RELAXED);

	int closed = protect(pool, PROT_READ);

	return error ? error : closed;
}

/*
 * Clears the bit, and frees its leaf if that is now empty. Trampolines lie at random addresses, so without reuse a
 * program that loads one library again and again would exhaust the pool. A look-up in another thread can race with the
 * leaf's reuse, but only for a page that has no site, and only native code that jumps to the dispatcher causes such a
 * look-up.
 */
static void clear(uint32_t *pool, uintptr_t address)
{
	size_t entry = middle_index(pool, address);
	uint32_t leaf = pool[entry];

	pool[leaf_index(pool, address)] &= ~(1U << address % 32);
	for (size_t i = 0; i < BITMAP_LEAF_WORDS; i++)
		if (pool[leaf + i])
			return;
	__atomic_store_n(&pool[entry], 0, __ATOMIC_SEQ_CST);
	pool[leaf] = pool[SPARE];
	pool[SPARE] = leaf;
}

int caller_bitmap_remove(uint32_t *pool, const uintptr_t *addresses, size_t count)
{
	int error = protect(pool, PROT_READ | PROT_WRITE);

	if (error)
		return error;
	for (size_t i = 0; i < count; i++)
		if (caller_bitmap_has(pool, addresses[i]))
			clear(pool, addresses[i]);
	return protect(pool, PROT_READ);
}
