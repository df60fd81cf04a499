/* Landlock only grants, so it cannot hold a refusal where a later rule permits the same files. */
#include "guards/floor/landlock_state.h"
#include "policy/eval/pattern.h"

#include <string.h>

static struct bytes literal_of(const struct policy_image *policy, const struct pattern *pattern)
{
	return (struct bytes){image_string(policy, pattern->literal), pattern->literal_length};
}

/* What each path that the clause matches starts with. */
static struct bytes start_of(const struct policy_image *policy, const struct clause *clause)
{
	for (uint32_t index = clause->key ?: clause->tests; index; index = image_test(policy, index)->next) {
		const struct test *test = image_test(policy, index);

		if (index == clause->key ||
		    (test->type == VALUE_PATH && (test->kind == TEST_REGEX || test->kind == TEST_LINK_PATTERN)))
			return literal_of(policy, &test->pattern);
	}
	return (struct bytes){"", 0};
}

/* In doubt, they do. */
static bool share_a_path(const struct policy_image *policy, const struct clause *refusal, const struct clause *permit)
{
	struct bytes refused = start_of(policy, refusal), granted = start_of(policy, permit);

	if (memcmp(refused.start, granted.start, smaller(refused.length, granted.length)) != 0)
		return false;
	if (!refusal->key || !permit->key)
		return true;

	const struct pattern *narrow = &image_test(policy, refusal->key)->pattern;
	const struct pattern *wide = &image_test(policy, permit->key)->pattern;

	if (!wide->tail_length)
		return pattern_matches(policy, narrow, granted);
	if (!narrow->tail_length)
		return pattern_matches(policy, wide, refused);
	if (!pattern_is_tree(policy, wide))
		granted = path_above(granted);
	return pattern_matches(policy, narrow, granted) || pattern_below(policy, narrow, granted).some;
}

bool is_granted_later(const struct landlock *landlock, const struct clause *refusal)
{
	const struct policy_image *policy = landlock->floor->policy;
	uint32_t index = refusal - image_clause(policy, 0);
	struct clause_grant *grant = &landlock->clauses[index];
	unsigned rights = grant->rights & FILE_CONTENTS;

	if (grant->is_compared)
		return grant->is_granted_later;
	grant->is_compared = true;
	while (rights && !grant->is_granted_later && ++index < policy->sections[SECTION_CLAUSES].count) {
		const struct clause *later = image_clause(policy, index);

		grant->is_granted_later = landlock->clauses[index].rights & rights && clause_permits(policy, later) &&
		                          share_a_path(policy, refusal, later);
	}
	return grant->is_granted_later;
}
