/* What the patterns by which clauses are indexed show of the paths that they match. */
#pragma once

#include "policy/core/eval/pattern.h"

#include <string.h>

/* The literal start of the clause's key. */
static inline struct bytes key_start(const struct policy_image *policy, const struct clause *clause)
{
	const struct pattern *key = &image_test(policy, clause->key)->pattern;

	return (struct bytes){image_string(policy, key->literal), key->literal_length};
}

/* False only if no path matches the keys of both. */
static inline bool clauses_may_overlap(const struct policy_image *policy, const struct clause *one,
                                       const struct clause *other)
{
	if (!one->key || !other->key)
		return true;

	const struct pattern *a = &image_test(policy, one->key)->pattern, *b = &image_test(policy, other->key)->pattern;
	struct bytes a_start = key_start(policy, one), b_start = key_start(policy, other);

	/* The keys of a rename or a link may be on different paths of it. */
	if (!one->by_access && (one->operation == OP_rename || one->operation == OP_link))
		return true;
	if (!a->tail_length)
		return pattern_matches(policy, b, a_start);
	if (!b->tail_length)
		return pattern_matches(policy, a, b_start);
	return memcmp(a_start.start, b_start.start, smaller(a_start.length, b_start.length)) == 0;
}
