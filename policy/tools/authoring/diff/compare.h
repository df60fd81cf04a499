/*
 * Compares two policies for `detox diff`. The calls that neither policy can tell apart form a class, and one call of
 * each class is judged under both.
 */
#pragma once

#include "policy/tools/authoring/diff/call_grid.h"
#include "policy/tools/authoring/diff/path_kinds.h"

#define EXAMPLE_LIMIT 6

enum change {
	CHANGE_WIDER, /* NEW permits what OLD did not */
	CHANGE_NARROWER,
	CHANGE_OTHER, /* both permit or both refuse, with different actions */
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
	struct path_kinds kinds;
	struct trie by_rules, shown;
	unsigned long work;
};

/* May jump to workspace.exhausted. */
void diff_policies(struct diff *diff);
