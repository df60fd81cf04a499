/* Compares two policies by their verdicts, on one call of each kind that either could tell from the others. */
#pragma once

#include "policy/tools/authoring/diff/call_grid.h"

#define EXAMPLE_LIMIT 6

enum change {
	CHANGE_WIDER, /* NEW permits what OLD did not */
	CHANGE_NARROWER,
	CHANGE_OTHER, /* another action of the same sort */
	CHANGE_COUNT,
};

/* All calls that one rule of the old policy and one of the new decide differently. */
struct difference {
	enum change change;
	struct verdict verdicts[SIDE_COUNT];
	const char *examples[EXAMPLE_LIMIT];
	unsigned example_count;
	bool has_more;
	bool operations[OP_COUNT];
};

struct diff {
	struct workspace workspace;
	struct compiler *policies[SIDE_COUNT];
	struct vector differences;
	const char *doubts[OP_COUNT]; /* why there may be a difference that is not listed */

	struct vector paths, links;
	struct trie by_rules, shown;
	unsigned long work;
};

/* May jump to workspace.exhausted. */
void diff_policies(struct diff *diff);
