#include "sandboxd/runtime/code/known_sites.h"

#include "base/raw.h"
#include "sandboxd/runtime/memory/zone.h"

#include <string.h>
#include <sys/mman.h>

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

	*state = entries;
	return size && patch_lists_fit_stack() ? size : 0;
}

void known_sites_add(const struct code *code, const struct stat *file, const struct rewrite *rewrite)
{
	size_t size = patch_lists_entry_size(file, rewrite);

	if (!size || size > KNOWN_SITES_SIZE - used || !open_for_adding())
		return;
	patch_lists_write(entries + used, code, file, rewrite);
	close_after_adding(size);
}

const void *known_sites_find(const struct code *code, const struct stat *file)
{
	return patch_lists_find(entries, used, code, file);
}
