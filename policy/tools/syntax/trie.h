/*
 * Builds the radix tree of policy/core/eval/index.h. It is a policy's index of paths, and also the tools' general map
 * from strings to numbers.
 */
#pragma once

#include "policy/core/eval/index.h"
#include "policy/tools/syntax/workspace.h"

struct trie {
	struct vector nodes;
	struct vector labels;
};

/* The node that ends at this key, made if need be. It keeps its number. `leads` marks each node on the way. */
uint32_t trie_insert(struct workspace *workspace, struct trie *trie, const char *key, size_t length, bool leads);

/* The key's value, which is 0 at first. The pointer holds until the next insertion. */
uint32_t *trie_value(struct workspace *workspace, struct trie *trie, const char *key, size_t length);
