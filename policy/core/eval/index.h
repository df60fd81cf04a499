/*
 * A radix tree over the literal starts of path patterns, so that a call meets only the rules that could match it.
 * Node 0 is the root, and so as a link it means none.
 */
#pragma once

#include "base/common.h"

struct index_node {
	uint32_t label, length; /* the bytes between the parent and this node */
	uint32_t child;
	uint32_t siblings[2]; /* children form a binary tree, steered by the bits of their first byte */
	uint32_t value;       /* the first clause whose literal ends here */
	uint8_t first;        /* the label's first byte */
	bool leads;           /* a path that the policy permits passes through here */
};

/* The link to the child that starts with this byte, or the empty link where it would go. */
static inline const uint32_t *index_link(const struct index_node *nodes, uint32_t parent, uint8_t byte)
{
	const uint32_t *link = &nodes[parent].child;

	for (unsigned bits = byte; *link && nodes[*link].first != byte; bits >>= 1)
		link = &nodes[*link].siblings[bits & 1];
	return link;
}
