/*
 * Turns the ordered cases of a call, where the first match decides, into cases whose order does not matter.
 *
 * A seccomp profile's entries have no order: libseccomp rejects some that overlap with different actions, and sorts the
 * rest in its own way. So from each case, what the earlier ones decide is subtracted.
 */
#include "policy/tools/authoring/convert/convert.h"

bool is_always(const struct conjunction *when)
{
	return contains(when, &(struct conjunction){0});
}

bool overlaps(const struct conjunction *a, const struct conjunction *b)
{
	for (unsigned i = 0; i < CALL_ARGUMENTS; i++)
		if ((a->values[i] ^ b->values[i]) & a->masks[i] & b->masks[i])
			return false;
	return true;
}

bool contains(const struct conjunction *outer, const struct conjunction *inner)
{
	for (unsigned i = 0; i < CALL_ARGUMENTS; i++)
		if (outer->masks[i] & ~inner->masks[i])
			return false;
	return overlaps(outer, inner);
}

/* Adds the case, unless another contains it, and removes those that it contains. False if the list is full. */
static bool add(struct case_list *list, const struct filter_case *one)
{
	unsigned kept = 0;

	for (unsigned i = 0; i < list->count; i++)
		if (contains(&list->items[i].when, &one->when))
			return true;
	for (unsigned i = 0; i < list->count; i++)
		if (!contains(&one->when, &list->items[i].when))
			list->items[kept++] = list->items[i];
	list->count = kept;
	if (kept == COUNT(list->items))
		return false;
	list->items[list->count++] = *one;
	return true;
}

/* Adds the parts of the case that lie outside `taken`: one for each bit in which they can differ. */
static bool add_outside(struct case_list *list, const struct filter_case *one, const struct conjunction *taken)
{
	if (!overlaps(&one->when, taken))
		return add(list, one);
	for (unsigned i = 0; i < CALL_ARGUMENTS; i++)
		for (uint64_t bits = taken->masks[i] & ~one->when.masks[i]; bits; bits &= bits - 1) {
			struct filter_case part = *one;
			uint64_t bit = bits & -bits;

			part.when.masks[i] |= bit;
			part.when.values[i] |= bit & ~taken->values[i];
			if (!add(list, &part))
				return false;
		}
	return true;
}

/* Adds the parts of one case that no earlier case with another verdict takes. */
static bool add_remainder(struct case_list *result, const struct case_list *ordered, unsigned index)
{
	const struct filter_case *one = &ordered->items[index];
	struct case_list lists[2], *parts = lists;

	parts->items[0] = *one;
	parts->count = 1;
	for (const struct filter_case *earlier = ordered->items; earlier < one; earlier++) {
		struct case_list *rest = parts == lists ? lists + 1 : lists;

		if (same_action(earlier->verdict, one->verdict) || !overlaps(&earlier->when, &one->when))
			continue;
		rest->count = 0;
		for (unsigned i = 0; i < parts->count; i++)
			if (!add_outside(rest, &parts->items[i], &earlier->when))
				return false;
		parts = rest;
	}
	for (unsigned i = 0; i < parts->count; i++)
		if (!add(result, &parts->items[i]))
			return false;
	return true;
}

/* False if the result is too large for the filter. */
static bool separate(struct filter *filter, const struct case_list *ordered, struct case_list *result)
{
	unsigned comparisons = filter->comparison_count;

	result->count = 0;
	for (unsigned i = 0; i < ordered->count; i++)
		if (!same_action(ordered->items[i].verdict, filter->otherwise) && !add_remainder(result, ordered, i))
			return false;
	for (unsigned i = 0; i < result->count; i++)
		for (unsigned argument = 0; argument < CALL_ARGUMENTS; argument++)
			comparisons += result->items[i].when.masks[argument] != 0;
	if (comparisons > COMPARISON_LIMIT)
		return false;
	filter->comparison_count = comparisons;
	return true;
}

/*
 * Gives every refusal the mildest action among them, so that no refusal needs to be subtracted from another. Returns
 * false if they all had that action already.
 */
static bool unify_refusals(struct filter *filter, struct case_list *ordered)
{
	struct verdict mildest = {.action = ACTION_DENY};
	bool has_changed = false;

	for (unsigned i = 0; i < ordered->count; i++)
		if (!action_permits(ordered->items[i].verdict.action) &&
		    ordered->items[i].verdict.action >= mildest.action)
			mildest = ordered->items[i].verdict;
	for (unsigned i = 0; i < ordered->count; i++) {
		struct verdict *verdict = &ordered->items[i].verdict;

		if (action_permits(verdict->action) || same_action(*verdict, mildest))
			continue;
		filter_lose_at(filter, verdict->rule, "refused with the action of another rule");
		verdict->action = mildest.action;
		verdict->result = mildest.result;
		has_changed = true;
	}
	return has_changed;
}

/* Drops the last rule that refuses. If none is left, permits the call outright. */
static void simplify(struct filter *filter, struct case_list *ordered)
{
	unsigned last = ordered->count, kept = 0;

	/* Trailing cases with the default's action are redundant. */
	while (last && same_action(ordered->items[last - 1].verdict, filter->otherwise))
		ordered->count = --last;
	while (last && action_permits(ordered->items[last - 1].verdict.action))
		last--;
	if (last) {
		uint32_t rule = ordered->items[last - 1].verdict.rule;

		filter_lose_rule(filter, rule);
		for (unsigned i = 0; i < ordered->count; i++)
			if (ordered->items[i].verdict.rule != rule || action_permits(ordered->items[i].verdict.action))
				ordered->items[kept++] = ordered->items[i];
		ordered->count = kept;
		return;
	}
	for (unsigned i = 0; i < ordered->count; i++)
		filter_lose_rule(filter, ordered->items[i].verdict.rule);
	ordered->items[0].when = (struct conjunction){0};
	ordered->count = 1;
}

void filter_set_cases(struct filter *filter, enum call_id call, struct case_list *ordered)
{
	struct case_list result;

	while (!separate(filter, ordered, &result))
		if (!unify_refusals(filter, ordered))
			simplify(filter, ordered);
	while (result.count--) {
		struct filter_case *one = NEW(filter->workspace, struct filter_case);

		*one = result.items[result.count];
		one->next = filter->cases[call];
		filter->cases[call] = one;
	}
}
