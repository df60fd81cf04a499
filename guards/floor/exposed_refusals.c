/*
 * Which refusals Landlock fails to hold. Landlock can only grant, so it holds a refusal only if no grant reaches a path
 * at which that refusal decides. Whatever cannot be proved counts as exposed.
 */
#include "guards/floor/landlock_state.h"
#include "policy/core/eval/pattern.h"
#include "policy/describe/verdict.h"

#include <stdlib.h>
#include <string.h>

/* All that is known of a regular expression is the literal text that every match starts with. */
static bool start_may_match(struct bytes start, const struct region *region)
{
	if (memcmp(start.start, region->path, smaller(start.length, region->length)) != 0)
		return false;
	return start.length <= region->length || (region->is_tree && start.start[region->length] == '/');
}

/* Whether the test could hold for a path in the region. */
static bool may_match(const struct policy_image *policy, const struct test *test, const struct region *region)
{
	bool is_any = test->kind == TEST_ANY;

	if (is_any || test->kind == TEST_ALL) {
		for (uint32_t one = test->operand; one; one = image_test(policy, one)->next)
			if (may_match(policy, image_test(policy, one), region) == is_any)
				return is_any;
		return !is_any;
	}
	if (test->type != VALUE_PATH || (test->kind != TEST_REGEX && test->kind != TEST_PATTERN))
		return true;
	if (test->kind == TEST_REGEX)
		return start_may_match((struct bytes){image_string(policy, test->start), test->start_length}, region);
	return pattern_matches(policy, &test->pattern, region->length ? region_path(region) : (struct bytes){"/", 1}) ||
	       (region->is_tree && pattern_below(policy, &test->pattern, region_path(region)).some);
}

/* The test on the clause's first path, or else one that any path passes. A call that Landlock stops at one path fails.
 */
static const struct test *path_test(const struct policy_image *policy, const struct clause *clause)
{
	static const struct test any_path = {.kind = TEST_ALL};

	return clause->key || clause->tests ? image_test(policy, clause->key ?: clause->tests) : &any_path;
}

/* The accesses that rules before the refusal permit in the whole region, and that it therefore never decides there. */
static unsigned permitted_earlier(const struct landlock *landlock, const struct region *region, uint32_t refusal,
                                  unsigned of_interest)
{
	unsigned accesses =
	        region->is_exact && region->clause < refusal ? landlock->clauses[region->clause].accesses : 0;

	for (size_t i = 0; of_interest & ~accesses && i < landlock->region_count; i++) {
		const struct region *other = &landlock->regions[i];

		if (other->is_exact && other->clause < refusal && (other->is_tree || !region->is_tree) &&
		    region_contains(other, region_path(region)))
			accesses |= landlock->clauses[other->clause].accesses;
	}
	return accesses;
}

/* NULL if there is no memory. */
static char *blame(const struct policy_image *policy, const struct region *region)
{
	char sentence[PATH_MAX + 128];
	struct text text = TEXT_OVER(sentence);

	text_string(&text, "it may cover a path that Landlock grants for ");
	if (region->clause)
		policy_print_rule(&text, policy,
		                  image_verdict(policy, image_clause(policy, region->clause)->rule, REASON_RULE));
	else
		text_string(&text, "mq_open");
	return strdup(sentence);
}

const struct clause_grant *refusal_exposure(const struct landlock *landlock, const struct clause *refusal)
{
	const struct policy_image *policy = landlock->floor->policy;
	const struct test *test = path_test(policy, refusal);
	uint32_t index = refusal - image_clause(policy, 0);
	struct clause_grant *found = &landlock->clauses[index];
	/* Where FILE_REFER is not held, either the rights to make names are not, or no file can change its directory.
	 */
	unsigned unrestricted = FILE_RIGHTS & ~(landlock->held.files | FILE_REFER), all_rights = unrestricted;
	/* `rename(A, B):deny` still decides where an earlier rule permits A alone, so B's grant counts too. */
	bool ties_two_paths = !refusal->by_access && (refusal->operation == OP_rename || refusal->operation == OP_link);

	if (found->is_compared || !found->accesses)
		return found;
	found->is_compared = true;
	for (size_t i = 0; i < landlock->region_count; i++)
		if (landlock->regions[i].rights & ~all_rights && may_match(policy, test, &landlock->regions[i]))
			all_rights |= landlock->regions[i].rights;

	unsigned possible = found->accesses & accesses_helped_by(all_rights, all_rights);

	found->exposed = possible & accesses_helped_by(unrestricted, all_rights);
	for (size_t i = 0; possible & ~found->exposed && i < landlock->region_count; i++) {
		const struct region *region = &landlock->regions[i];
		unsigned accesses = possible & ~found->exposed & accesses_helped_by(region->rights, all_rights);

		if (!accesses || !(ties_two_paths || may_match(policy, test, region)))
			continue;
		accesses &= ~permitted_earlier(landlock, region, index, accesses);
		if (accesses && !found->why_exposed)
			found->why_exposed = blame(policy, region);
		found->exposed |= accesses;
	}
	return found;
}

bool may_refuse_below(const struct landlock *landlock, struct bytes directory, unsigned accesses)
{
	const struct policy_image *policy = landlock->floor->policy;
	const struct region region = {.path = (char *)directory.start, .length = directory.length, .is_tree = true};

	for (uint32_t index = 0; (index = landlock->clauses[index].next_refusal);)
		if (landlock->clauses[index].accesses & accesses &&
		    may_match(policy, path_test(policy, image_clause(policy, index)), &region))
			return true;
	return false;
}
