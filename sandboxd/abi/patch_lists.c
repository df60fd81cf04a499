#include "sandboxd/abi/patch_lists.h"

#include "base/raw.h"
#include "sandboxd/abi/code_key.h"

#include <string.h>
#include <sys/resource.h>

#define SMALL_STACK (1UL << 20)

struct entry {
	struct code_key key;
	size_t size; /* of the entry, with its patch list */
	uint64_t patch_list[];
};

static size_t size_with(size_t list_size)
{
	return align_up(sizeof(struct entry) + list_size, sizeof(uint64_t));
}

size_t patch_lists_entry_size(const struct stat *file, const struct rewrite *rewrite)
{
	size_t list_size = rewrite_packed_size(rewrite);

	return list_size && file_has_settled(file) ? size_with(list_size) : 0;
}

void patch_lists_write(void *entry, const struct code *code, const struct stat *file, const struct rewrite *rewrite)
{
	struct entry *new = entry;

	*new = (struct entry){code_key_of(file, code->offset, code->size), size_with(rewrite_packed_size(rewrite))};
	rewrite_pack(rewrite, new->patch_list);
}

const void *patch_lists_find(const void *entries, size_t size, const struct code *code, const struct stat *file)
{
	const struct code_key key = code_key_of(file, code->offset, code->size);

	for (size_t at = 0; at < size;) {
		const struct entry *entry = (const struct entry *)((const char *)entries + at);

		if (memcmp(&entry->key, &key, sizeof key) == 0)
			return entry->patch_list;
		at += entry->size;
	}
	return NULL;
}

bool patch_lists_fit_stack(void)
{
	struct rlimit stack;

	return RAW(prlimit64, 0, RLIMIT_STACK, NULL, &stack) == 0 && stack.rlim_cur >= SMALL_STACK;
}
