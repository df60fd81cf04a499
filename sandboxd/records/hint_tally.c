#include "sandboxd/records/hint_tally.h"

#include "base/raw.h"

#include <fcntl.h>

static bool would_fail_anyway(const struct hint *hint)
{
	for (const struct hint_file *file = hint->files; file < hint->files + COUNT(hint->files); file++)
		if (file->path[0] && RAW(faccessat, AT_FDCWD, file->path, file->mode) < 0)
			return true;
	return false;
}

enum hint_fate hint_tally_take(struct hint_tally *tally, const struct hint *hint)
{
	uint64_t key = hint->key | 1;

	for (size_t i = 0; i < HINT_LIMIT; i++) {
		uint64_t found = __atomic_load_n(&tally->keys[i], __ATOMIC_RELAXED);

		if (!found && would_fail_anyway(hint))
			return HINT_IS_SETTLED;
		if (!found && __atomic_compare_exchange_n(&tally->keys[i], &found, key, false, __ATOMIC_RELAXED,
		                                          __ATOMIC_RELAXED))
			return HINT_IS_DUE;
		if (found == key)
			return HINT_IS_SETTLED;
	}
	return HINTS_ARE_SPENT;
}
