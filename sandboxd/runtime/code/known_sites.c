#include "sandboxd/runtime/code/known_sites.h"

#include "base/raw.h"
#include "sandboxd/runtime/memory/zone.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

#define SMALL_STACK (1UL << 20)

/* No program can set a file's change time, so a file that has been written to never matches. */
struct key {
	uint64_t device, inode, file_size, offset, size;
	struct timespec changed;
};

struct entry {
	struct key key;
	size_t size; /* of the entry, with its patch list */
	uint64_t patch_list[];
};

static char *entries;
static size_t used;

static bool open_for_adding(void)
{
	if (entries)
		return RAW(mprotect, entries, KNOWN_SITES_SIZE, PROT_READ | PROT_WRITE) == 0;
	entries = memory_map(KNOWN_SITES_SIZE);
	return entries;
}

static void close_after_adding(size_t size)
{
	if (RAW(mprotect, entries, KNOWN_SITES_SIZE, PROT_READ) == 0)
		__atomic_store_n(&used, used + size, __ATOMIC_RELEASE);
}

void known_sites_start(const void *state, size_t size)
{
	if (size <= KNOWN_SITES_SIZE && open_for_adding()) {
		memcpy(entries, state, size);
		close_after_adding(size);
	}
}

size_t known_sites_state(const void **state)
{
	size_t size = __atomic_load_n(&used, __ATOMIC_ACQUIRE);
	struct rlimit stack;

	*state = entries;
	/* The cache travels on the next program's stack and counts against RLIMIT_STACK, so a small stack gets none. */
	return size && RAW(prlimit64, 0, RLIMIT_STACK, NULL, &stack) == 0 && stack.rlim_cur >= SMALL_STACK ? size : 0;
}

/*
 * Whether the file's last change is old enough for its change time to identify it. Change times advance in ticks of the
 * kernel's clock, and on some file systems in seconds. A second write within the same tick would go unnoticed.
 */
static bool has_settled(const struct stat *file)
{
	struct timespec now;

	return RAW(clock_gettime, CLOCK_REALTIME_COARSE, &now) == 0 && now.tv_sec - file->st_ctim.tv_sec > 2;
}

static struct key key_of(const struct code *code, const struct stat *file)
{
	return (struct key){file->st_dev, file->st_ino, file->st_size, code->offset, code->size, file->st_ctim};
}

void known_sites_add(const struct code *code, const struct stat *file, const struct rewrite *rewrite)
{
	size_t list_size = rewrite_packed_size(rewrite);
	size_t size = align_up(sizeof(struct entry) + list_size, sizeof(uint64_t));

	if (!list_size || size > KNOWN_SITES_SIZE - used || !has_settled(file) || !open_for_adding())
		return;

	struct entry *entry = (struct entry *)(entries + used);

	*entry = (struct entry){key_of(code, file), size};
	rewrite_pack(rewrite, entry->patch_list);
	close_after_adding(size);
}

const void *known_sites_find(const struct code *code, const struct stat *file)
{
	const struct key key = key_of(code, file);

	for (size_t at = 0; at < used;) {
		const struct entry *entry = (const struct entry *)(entries + at);

		if (memcmp(&entry->key, &key, sizeof key) == 0)
			return entry->patch_list;
		at += entry->size;
	}
	return NULL;
}
