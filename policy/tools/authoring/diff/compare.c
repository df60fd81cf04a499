/* Judges every call of each operation's grid under both policies, and gathers the differences by pair of rules. */
#include "policy/tools/authoring/diff/compare.h"

#include "policy/describe/verdict.h"
#include "policy/tools/authoring/diff/trial_call.h"

#include <stdlib.h>

#define CALLS_PER_GRID 1000000
#define CALLS_IN_ALL 10000000
#define PAIRED_PATHS 48 /* up to so many, a call with two paths is tried on every pair */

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
	if (request->path_count && request->paths[0].access) {
		text_format(&key, "%u %u %s", number, request->paths[0].access & (ACCESS_WRITE | ACCESS_EXEC),
		            request->paths[0].resolved);
	} else {
		trial_print(&text, trial);
		text_format(&key, "%u %.*s", number, (int)(strrchr(example, ')') - example), example);
	}
	if ((*trie_value(&diff->workspace, &diff->shown, buffer, key.length))++)
		return;
	if (!text.length)
		trial_print(&text, trial);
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

enum purpose {
	TO_SIFT, /* marks the kinds of paths at which the policies differ */
	TO_LIST,
	/*
	 * The regular expressions are not run, but given answers, possible or not. If the policies agree on all of
	 * those, they are the same; if they do not, a difference is only suspected.
	 */
	TO_ASSUME,
};

/*
 * The first clause that matches decides in each policy. So two expressions that match are enough to show any
 * difference, unless a clause needs more than its own to match.
 */
static bool next_trial(struct trial_call *trial, unsigned real_axes, bool assumes)
{
	const struct call_grid *grid = trial->grid;

	if (!assumes || grid->combines_regexes)
		return trial_next(trial, assumes ? grid->axis_count : real_axes);
	if (trial_next(trial, real_axes))
		return true;

	uint64_t answers = 0;

	for (unsigned i = real_axes; i < grid->axis_count; i++)
		answers |= (uint64_t)trial->choices[i] << (i - real_axes);
	answers += __builtin_popcountll(answers) < 2 ? 1 : answers & -answers;
	for (unsigned i = real_axes; i < grid->axis_count; i++)
		trial->choices[i] = answers >> (i - real_axes) & 1;
	return !(answers >> (grid->axis_count - real_axes));
}

static unsigned count_axes(const struct call_grid *grid, enum axis_kind kind)
{
	unsigned count = 0;

	for (unsigned i = 0; i < grid->axis_count; i++)
		count += grid->axes[i].kind == kind;
	return count;
}

/* Judges every call of the grid under both policies. `differing` has a place for each kind of path. */
static void search(struct diff *diff, struct call_grid *grid, enum purpose purpose, bool *differing)
{
	const unsigned real_axes = grid->axis_count - count_axes(grid, AXIS_REGEX);
	const bool assumes = purpose == TO_ASSUME;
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
		if (purpose == TO_SIFT)
			differing[path_kind(&diff->kinds, &diff->workspace, trial.call.files[0].path)] = true;
		else if (purpose == TO_LIST)
			note(diff, &trial, verdicts);
		else if (!*trie_value(&diff->workspace, &diff->by_rules, (const char *)key, sizeof key))
			grid->doubt = "it depends on what a regular expression matches";
	} while (next_trial(&trial, real_axes, assumes));
}

/* The grid has one path of each kind. Returns all the paths of the kinds that it finds a difference at. */
static const struct vector *differing_paths(struct diff *diff, struct call_grid *grid)
{
	bool *differing = workspace_take(&grid->workspace, diff->kinds.examples.count);
	struct vector *found = NEW(&grid->workspace, struct vector);
	const char **paths = diff->paths.items;

	/* The operation's own classes are coarser than the kinds, and would leave some kinds out. */
	for (struct axis *axis = grid->axes; axis < grid->axes + grid->axis_count; axis++)
		if (axis->kind == AXIS_PATH)
			*axis = (struct axis){AXIS_PATH, axis->index, diff->kinds.examples.count,
			                      diff->kinds.examples.items};
	search(diff, grid, TO_SIFT, differing);
	for (uint32_t i = 0; i < diff->paths.count; i++)
		if (differing[path_kind(&diff->kinds, &diff->workspace, paths[i])])
			*VECTOR_ADD(&grid->workspace, found, const char *) = paths[i];
	return found;
}

static void search_spelling(struct diff *diff, struct call_grid *grid, enum call_id call)
{
	const struct vector *paths = &diff->paths, *examples = &diff->kinds.examples;

	grid_choose_axes(grid, call, examples);

	unsigned path_count = count_axes(grid, AXIS_PATH);
	bool assumes = count_axes(grid, AXIS_REGEX) && (path_count < 2 || grid->names_regexes);

	if (path_count == 1)
		paths = differing_paths(diff, grid);
	else if (path_count > 1 && paths->count > PAIRED_PATHS)
		paths = examples;
	if (paths->count) {
		grid_choose_axes(grid, call, paths);
		search(diff, grid, TO_LIST, NULL);
	}
	if (assumes) {
		grid_choose_axes(grid, call, path_count ? examples : paths);
		search(diff, grid, TO_ASSUME, NULL);
	}
}

static void search_spellings(struct diff *diff, struct call_grid *grid)
{
	grid_start(grid);
	for (unsigned call = 1; call < CALL_COUNT; call++)
		if (grid_needs_spelling(grid, call))
			search_spelling(diff, grid, call);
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

	path_kinds_find(&diff->kinds, &diff->workspace, diff->policies, &diff->paths, &diff->links);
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
