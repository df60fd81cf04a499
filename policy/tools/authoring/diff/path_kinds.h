/*
 * A long policy has many classes of paths, but few kinds. Paths are of one kind if, in each policy, the clauses that
 * match them differ only in their pattern and in the rule that they come from. So they get the same actions.
 */
#pragma once

#include "policy/tools/authoring/diff/call_grid.h"

struct path_kinds {
	struct vector examples; /* one path of each kind */
	struct trie numbers;    /* from a path to its kind's place in `examples` */
};

/* `links` are those of the paths that are symbolic links. */
void path_kinds_find(struct path_kinds *kinds, struct workspace *workspace, struct compiler *const *policies,
                     const struct vector *paths, const struct vector *links);

static inline uint32_t path_kind(struct path_kinds *kinds, struct workspace *workspace, const char *path)
{
	return *trie_value(workspace, &kinds->numbers, path, strlen(path));
}
