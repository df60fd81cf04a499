/* Judges every call of each operation's grid under both policies, and gathers the differences by pair of rules. */
#include "policy/tools/authoring/diff/compare.h"

#include "policy/describe/verdict.h"
#include "policy/tools/authoring/diff/trial_call.h"

#include <stdlib.h>

#define CALLS_PER_GRID 1000000
#define CALLS_IN_ALL 10000000

static bool verdicts_equal(const struct diff *diff, const struct verdict *verdicts)
{
	struct verdict old = verdicts[SIDE_OLD], new = verdicts[SIDE_NEW];

	if (old.action == ACTION_HANDLER && new.action == ACTION_HANDLER)
		return strcmp(policy_handler_text(diff->policies[SIDE_OLD]->image, old),
		              policy_handler_text(diff->policies[SIDE_NEW]->image, new)) == 0;
	return old.action == new.action &&old.result == new.result;
}

static struct difference *difference_for(struct diff *diff, const struct verdict *verdicts, uint32_t *number)
{
	struct verdict old = verdicts[SIDE_OLD], new = verdicts[SIDE_NEW];
	uint32_t key[] = {old.rule, new.rule, old.action, new.action};
	uint32_t *index = trie_value(&diff->workspace, &diff->by_rules, (const char *)key, sizeof key);

	if (!*index) {
		bool same_sort = action_permits(old.action) == action_permits(new.action);

		*VECTOR_ADD(&diff->workspace, &diff->differences, struct difference) =
		        (struct difference){.change = same_sort                    ? CHANGE_OTHER
		                                      : action_permits(new.action) ? CHANGE_WIDER
		                                                                   : CHANGE_NARROWER,
		                            .verdicts = {old, new}};
		*index = diff->differences.count;
	}
	*number = *index;
	return (struct difference *)diff->differences.items + *index - 1;
}

/*
 * Adds the call to its difference as an example. For each file, one example of reading and one of changing are enough,
 * however many calls can do so.
 */
static void note(struct diff *diff, const struct trial_call *trial, const struct verdict *verdicts)
{
	const struct request *request = &trial->request;
	char example[3 * PATH_MAX], buffer[sizeof example + 32];
	struct text text = TEXT_OVER(example), key = TEXT_OVER(buffer);
	uint32_t number;
	struct difference *difference = difference_for(diff, verdicts, &number);

	difference->operations[trial->grid->operation] = true;
	if (difference->has_more || ((request->path_count == 2 || trial_pins_name(trial)) && difference->example_count))
		return;
	trial_print(&text, trial);
	if (request->path_count && request->paths[0].access)
		text_format(&key, "%u %u %s", number, request->paths[0].access & (ACCESS_WRITE | ACCESS_EXEC),
		            request->paths[0].resolved);
	else
		text_format(&key, "%u %.*s", number, (int)(strrchr(example, ')') - example), example);
	if ((*trie_value(&diff->workspace, &diff->shown, buffer, key.length))++)
		return;
	if (difference->example_count == EXAMPLE_LIMIT)
		difference->has_more = true;
	else
		difference->examples[difference->example_count++] =
		        workspace_copy(&diff->workspace, example, text.length);
}

/* For each regular expression of one policy, the axis that holds its assumed answer. */
static uint8_t *axes_of_regexes(struct call_grid *grid, enum side side, unsigned first)
{
	const struct compiler *policy = grid->policies[side];
	uint8_t *axes = workspace_take(&grid->workspace, policy->regexes.count);

	for (uint32_t regex = 0; regex < policy->regexes.count; regex++) {
		axes[regex] = first;
		for (unsigned i = first; i < grid->axis_count; i++)
			if (regexes_equal(grid->policies[grid->axes[i].index % 2], grid->axes[i].index / 2, policy,
			                  regex))
				axes[regex] = i;
	}
	return axes;
}

/*
 * Judges every call of the grid under both policies.
 *
 * With `assumes`, the regular expressions are not run, but given every combination of answers, possible or not. If the
 * policies agree on all of those, they are the same; if they do not, a difference is only suspected.
 */
static void search(struct diff *diff, struct call_grid *grid, unsigned real_axes, bool assumes)
{
	static struct trial_call trial;
	uint8_t *axes[SIDE_COUNT], *answers[SIDE_COUNT];
	unsigned long left = CALLS_PER_GRID;

	trial = (struct trial_call){.grid = grid};
	for (enum side side = 0; assumes && side < SIDE_COUNT; side++) {
		axes[side] = axes_of_regexes(grid, side, real_axes);
		answers[side] = workspace_take(&grid->workspace, grid->policies[side]->regexes.count);
	}
	do {
		struct verdict verdicts[SIDE_COUNT];

		/* Every grid gets at least 1,000 calls, even if the earlier ones have used up the overall budget. */
		if (!left-- || (++diff->work > CALLS_IN_ALL && left < CALLS_PER_GRID - 1000)) {
			grid->doubt = TOO_MANY_CASES;
			return;
		}
		if (!trial_build(&trial))
			continue;
		for (enum side side = 0; side < SIDE_COUNT; side++) {
			for (uint32_t regex = 0; assumes && regex < grid->policies[side]->regexes.count; regex++)
				answers[side][regex] = trial.choices[axes[side][regex]] ? ANSWER_YES : ANSWER_NO;
			trial.call.assumed = assumes ? answers[side] : NULL;
			verdicts[side] = resolved_call_judge(diff->policies[side], &trial.call, &trial.request);
		}
		if (verdicts_equal(diff, verdicts))
			continue;

		uint32_t key[] = {verdicts[SIDE_OLD].rule, verdicts[SIDE_NEW].rule, verdicts[SIDE_OLD].action,
		                  verdicts[SIDE_NEW].action};
		if (!assumes)
			note(diff, &trial, verdicts);
		else if (!*trie_value(&diff->workspace, &diff->by_rules, (const char *)key, sizeof key))
			grid->doubt = "it depends on what a regular expression matches";
	} while (trial_next(&trial, assumes ? grid->axis_count : real_axes));
}

static void search_spellings(struct diff *diff, struct call_grid *grid)
{
	grid_start(grid);
	for (unsigned call = 1; call < CALL_COUNT; call++) {
		unsigned real_axes = 0;

		if (!grid_needs_spelling(grid, call))
			continue;
		grid_choose_axes(grid, call, &diff->paths);
		while (real_axes < grid->axis_count && grid->axes[real_axes].kind != AXIS_REGEX)
			real_axes++;
		search(diff, grid, real_axes, false);
		if (real_axes < grid->axis_count)
			search(diff, grid, real_axes, true);
	}
}

static bool exists_here(enum operation_id operation)
{
	for (unsigned call = 1; call < CALL_COUNT; call++)
		for (const uint16_t *one = call_operations(call); call_number(call) >= 0 && *one; one++)
			if (*one == operation)
				return true;
	return false;
}

static void compare_operation(struct diff *diff, enum operation_id operation)
{
	static struct call_grid grid;

	grid = (struct call_grid){.policies = diff->policies, .links = &diff->links, .operation = operation};
	if (setjmp(grid.workspace.exhausted))
		grid.doubt = TOO_MANY_CASES;
	else if (exists_here(grid.operation))
		search_spellings(diff, &grid);
	diff->doubts[grid.operation] = grid.doubt ?: diff->doubts[grid.operation];
	workspace_free(&grid.workspace);
}

void diff_policies(struct diff *diff)
{
	bool has_all_paths = path_classes(&diff->workspace, diff->policies, &diff->paths, &diff->links);

	for (unsigned operation = 1; operation < OP_COUNT; operation++)
		if (!has_all_paths && (operation_access(operation) || operation == OP_connect || operation == OP_bind))
			diff->doubts[operation] = TOO_MANY_CASES;
	/*
	 * The order decides which examples are shown: open first, then calls on paths, then calls on descriptors.
	 * rename and link come last, since their two paths make them the most costly.
	 */
	compare_operation(diff, OP_open);
	for (int by_descriptor = 0; by_descriptor < 2; by_descriptor++)
		for (unsigned operation = 1; operation < OP_COUNT; operation++)
			if (operation != OP_open && operation != OP_link && operation != OP_rename &&
			    by_descriptor ==
			            (call_spelling(operation_info(operation)->classic)->operation != operation))
				compare_operation(diff, operation);
	compare_operation(diff, OP_rename);
	compare_operation(diff, OP_link);
}
