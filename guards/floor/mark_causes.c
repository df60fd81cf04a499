/* For a rule that the floor does not hold: which other rule is the cause, and what would help. */
#include "guards/floor/mark_survey.h"

struct mark blame_unbounded(const struct landlock *landlock, struct mark mark, unsigned rights)
{
	const struct policy_image *policy = landlock->floor->policy;

	rights &= ~landlock->wanted.files;
	for (uint32_t index = 1; index < policy->sections[SECTION_CLAUSES].count; index++)
		if (landlock->clauses[index].fit == FIT_ANYWHERE && landlock->clauses[index].rights & rights)
			return mark_caused_by(mark, image_clause(policy, index)->rule);
	return rights && mode_permits(policy) ? mark_caused_by(mark, 0) : mark;
}

struct mark blame_grant(const struct landlock *landlock, struct mark mark, struct bytes path, unsigned rights)
{
	for (size_t i = 0; i < landlock->region_count; i++) {
		const struct region *region = &landlock->regions[i];

		if (region->clause && region->rights & rights && region_contains(region, path))
			return mark_caused_by(mark, image_clause(landlock->floor->policy, region->clause)->rule);
	}
	return mark;
}

const char *mark_remedy(const struct mark *mark, const struct mark *under_full)
{
	if (mark_is_held(mark))
		return NULL;
	if (mark_is_held(under_full))
		return "floor:full";
	if (mark->hold == HOLD_MONITOR_ONLY && under_full->hold == HOLD_WIDER)
		return "floor:full, for a part of it";
	return mark->remedy;
}
