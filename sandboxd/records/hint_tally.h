/* Chooses the hints that are printed: each different one once, up to the limit. */
#pragma once

#include "sandboxd/abi/hint.h"

/* It starts as zero, and its keys are atomic. */
struct hint_tally {
	uint64_t keys[HINT_LIMIT];
};

/* Counts the hint if it is due. It asks the kernel about the hint's files, with the rights of whoever calls this. */
enum hint_fate hint_tally_take(struct hint_tally *tally, const struct hint *hint);
