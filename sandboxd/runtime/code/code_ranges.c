/*
 * The map is a treap: a binary search tree by address, kept balanced by ranking the nodes by a hash of the address.
 *
 * A reader without the lock may race with a writer. Nodes are reused but never freed, so such a reader only ever
 * follows pointers to nodes. `version` works as a sequence lock: it tells the reader afterwards whether what it read
 * was consistent.
 */
#include "sandboxd/runtime/code/code_ranges.h"

#include "sandboxd/runtime/memory/zone.h"

struct node {
	struct code_range range;
	struct node *below, *above;
};

static struct node *root;
static struct node *spare; /* linked by `above` */
static uint64_t version;   /* odd during a change */

static void mark_change(void)
{
	__atomic_thread_fence(__ATOMIC_RELEASE);
	__atomic_store_n(&version, version + 1, __ATOMIC_RELAXED);
	__atomic_thread_fence(__ATOMIC_RELEASE);
}

static bool is_unchanged(uint64_t since)
{
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return since % 2 == 0 && __atomic_load_n(&version, __ATOMIC_RELAXED) == since;
}

/* Stops as soon as `version` changes, because in the middle of another thread's change the links may form a loop. */
static struct code_range *search(uintptr_t address, uint64_t since)
{
	struct code_range *found = NULL;

	for (struct node *node = __atomic_load_n(&root, __ATOMIC_RELAXED); node && is_unchanged(since);) {
		bool ends_above = node->range.end > address;

		if (ends_above)
			found = &node->range;
		node = __atomic_load_n(ends_above ? &node->below : &node->above, __ATOMIC_RELAXED);
	}
	return found;
}

struct code_range *code_ranges_from(uintptr_t address)
{
	return search(address, version);
}

const struct code_range *code_ranges_at(uintptr_t address)
{
	const struct code_range *range = code_ranges_from(address);

	return range && range->start <= address ? range : NULL;
}

bool code_ranges_peek(uintptr_t address, struct code_range *found)
{
	uint64_t before = __atomic_load_n(&version, __ATOMIC_ACQUIRE);
	const struct code_range *range = search(address, before);

	*found = range ? *range : (struct code_range){0};
	return is_unchanged(before);
}

bool code_ranges_surely_miss(uintptr_t start, size_t size)
{
	struct code_range next;

	return code_ranges_peek(start, &next) && (!next.end || (next.start > start && next.start - start >= size));
}

/* The treap's invariant is that no node ranks higher than its parent. */
static uint64_t rank(const struct node *node)
{
	const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
	uint64_t hash = node->range.start * golden_ratio;

	return (hash ^ hash >> 32) * golden_ratio;
}

static struct node **link_towards(struct node *node, uintptr_t start)
{
	return start < node->range.start ? &node->below : &node->above;
}

/* Puts the node in the place of the subtree at `link`, which is split by address into the node's two children. */
static void insert_at(struct node **link, struct node *node)
{
	struct node **below = &node->below, **above = &node->above;

	for (struct node *rest = *link; rest;) {
		struct node **next = link_towards(rest, node->range.start);
		struct node ***side = next == &rest->above ? &below : &above;

		**side = rest;
		*side = next;
		rest = *next;
	}
	*below = *above = NULL;
	*link = node;
}

bool code_ranges_add(struct code_range range)
{
	struct node *node = spare ? spare : memory_take(sizeof *node), **link = &root;

	if (!node)
		return false;
	mark_change();
	spare = node->above;
	node->range = range;
	while (*link && rank(*link) > rank(node))
		link = link_towards(*link, range.start);
	insert_at(link, node);
	mark_change();
	return true;
}

/* Replaces the node at `link` with the merger of its two children. */
static void remove_at(struct node **link)
{
	struct node *below = (*link)->below, *above = (*link)->above;

	while (below && above) {
		if (rank(below) > rank(above)) {
			*link = below;
			link = &below->above;
			below = *link;
		} else {
			*link = above;
			link = &above->below;
			above = *link;
		}
	}
	*link = below ? below : above;
}

void code_ranges_delete(struct code_range *range)
{
	struct node *node = (struct node *)range, **link = &root;

	while (*link != node)
		link = link_towards(*link, range->start);
	mark_change();
	remove_at(link);
	node->above = spare;
	spare = node;
	mark_change();
}
