#include "policy/tools/syntax/trie.h"

/* Puts a new node for the first `length` bytes of a node's label in that node's place. */
static void split(struct trie *trie, uint32_t *link, uint32_t length)
{
	struct index_node *nodes = trie->nodes.items, *lower = &nodes[*link], *upper = &nodes[trie->nodes.count];

	*upper = *lower;
	upper->length = length;
	upper->child = *link;
	upper->value = 0;
	lower->label += length;
	lower->length -= length;
	lower->first = ((const uint8_t *)trie->labels.items)[lower->label];
	lower->siblings[0] = lower->siblings[1] = 0;
	*link = trie->nodes.count++;
}

uint32_t trie_insert(struct workspace *workspace, struct trie *trie, const char *key, size_t length, bool leads)
{
	if (!trie->nodes.count)
		VECTOR_ADD(workspace, &trie->nodes, struct index_node);
	/* An insertion adds at most two nodes. With room for them made now, no link moves. */
	vector_add(workspace, &trie->nodes, sizeof(struct index_node), 2);
	trie->nodes.count -= 2;

	struct index_node *nodes = trie->nodes.items;
	uint32_t node = 0;
	while (length) {
		uint32_t *link = (uint32_t *)index_link(nodes, node, *key), shared = 0;

		if (!*link) {
			uint32_t label = vector_add_bytes(workspace, &trie->labels, key, length);

			*link = trie->nodes.count++;
			nodes[*link] = (struct index_node){.label = label, .length = length, .first = *key};
		}
		const char *label = (const char *)trie->labels.items + nodes[*link].label;
		while (shared < nodes[*link].length && shared < length && label[shared] == key[shared])
			shared++;
		if (shared < nodes[*link].length)
			split(trie, link, shared);
		node = *link;
		nodes[node].leads |= leads;
		key += shared;
		length -= shared;
	}
	return node;
}

uint32_t *trie_value(struct workspace *workspace, struct trie *trie, const char *key, size_t length)
{
	uint32_t node = trie_insert(workspace, trie, key, length, false);

	return &((struct index_node *)trie->nodes.items)[node].value;
}
