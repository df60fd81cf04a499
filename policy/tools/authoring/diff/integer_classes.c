/*
 * Finds the classes of an integer argument. Values are built bit by bit, from the highest. Of the prefixes that leave
 * every test in the same state, only one is kept.
 */
#include "policy/tools/authoring/diff/classes.h"
#include "policy/tools/syntax/trie.h"

#include <string.h>

#define WORK_LIMIT 20000000

/* How the bits so far compare with those of a bound, or of a mask's value. */
enum order {
	EQUAL,
	BELOW,
	ABOVE,
};

static enum order order_of(uint64_t value, uint64_t bound, uint64_t known)
{
	return (value & known) == (bound & known) ? EQUAL : (value & known) < (bound & known) ? BELOW : ABOVE;
}

static char state_of(const struct test *test, uint64_t value, uint64_t known)
{
	if (test->kind == TEST_MASK)
		return (char)(order_of(value, test->value, known & test->mask) != EQUAL);
	if (known & 1)
		return (char)(((value - test->low) & known) <= test->span);
	return (char)(3 * order_of(value, test->low, known) + order_of(value, test->low + test->span, known));
}

bool integer_classes(struct workspace *workspace, struct test_set tests, unsigned bits, struct vector *members)
{
	struct trie *states = NEW(workspace, struct trie);
	char *key = workspace_take(workspace, tests.count + 1);
	uint64_t known = 0;
	size_t work = 0;

	*VECTOR_ADD(workspace, members, uint64_t) = 0;
	for (unsigned bit = bits; tests.count && bit-- > 0;) {
		uint32_t count = members->count, kept = 0;

		if ((work += 2 * tests.count * count) > WORK_LIMIT)
			return false;
		vector_add(workspace, members, sizeof(uint64_t), count);

		/* In rising order, so that each class keeps its least member. */
		uint64_t *values = members->items;
		for (uint32_t i = 2 * count; i-- > 0;)
			values[i] = values[i / 2] | (uint64_t)(i % 2) << bit;
		known |= UINT64_C(1) << bit;
		for (uint32_t i = 0; i < 2 * count; i++) {
			for (size_t test = 0; test < tests.count; test++)
				key[test] = state_of(tests.items[test].test, values[i], known);

			uint32_t *last_seen = trie_value(workspace, states, key, tests.count);
			if (*last_seen != bit + 1)
				values[kept++] = values[i];
			*last_seen = bit + 1;
		}
		members->count = kept;
	}
	return true;
}
