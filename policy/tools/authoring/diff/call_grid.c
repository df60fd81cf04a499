/* Gathers the tests that two policies make on an operation, and decides which of its calls need a grid. */
#include "policy/tools/authoring/diff/call_grid.h"

#include "policy/core/eval/regex.h"
#include "policy/core/request/kernel_flags.h"
#include "policy/core/tables/rows.h"

static void gather(struct call_grid *grid, enum side side, const struct policy_image *image, uint32_t index,
                   bool whole_chain)
{
	for (const struct test *test; index; index = whole_chain ? test->next : 0) {
		test = image_test(image, index);
		if (test->kind == TEST_ALL || test->kind == TEST_ANY || test->kind == TEST_NOT)
			gather(grid, side, image, test->operand, true);
		else
			*VECTOR_ADD(&grid->workspace, &grid->tests, struct test_ref) =
			        (struct test_ref){image, test, side};
		if (test->kind == TEST_ARGV)
			gather(grid, side, image, test->operand, true);
		if (test->kind == TEST_TIMING)
			grid->doubt = "rules with chance, nth or after are not compared";
		if (test->kind == TEST_UNHANDLED)
			grid->doubt = "what a handler does with a call is not compared";
	}
}

void grid_start(struct call_grid *grid)
{
	for (enum side side = 0; side < SIDE_COUNT; side++)
		FOR_EACH_LAYER (layer, grid->policies[side]->image) {
			const struct policy_image *image = layer.policy;
			struct clause_walk walk =
			        clause_walk_start(image, grid->operation, operation_access(grid->operation));

			for (const struct clause *clause; (clause = clause_walk_next(image, &walk));) {
				grid->tests_raw_calls |= clause->call != CALL_UNKNOWN;

				uint32_t first = grid->tests.count, regexes = 0;

				gather(grid, side, image, clause->key, false);
				gather(grid, side, image, clause->tests, true);
				gather(grid, side, image, image_rule(image, clause->rule)->conditions, true);
				for (uint32_t i = first; i < grid->tests.count; i++)
					regexes += test_number(grid, i)->test->kind == TEST_REGEX;
				grid->names_regexes |= regexes && !clause->by_access;
				grid->combines_regexes |=
				        regexes > (image_test(image, clause->tests)->kind == TEST_REGEX);
			}
		}
}

struct test_set grid_tests(struct call_grid *grid, enum test_kind kind, unsigned field)
{
	struct vector *found = NEW(&grid->workspace, struct vector);

	for (size_t i = 0; i < grid->tests.count; i++) {
		const struct test *test = test_number(grid, i)->test;

		if (test->kind == kind && (field == NO_FIELD || test->field == field))
			*VECTOR_ADD(&grid->workspace, found, struct test_ref) = *test_number(grid, i);
	}
	/* Callers add the count to the pointer, which C does not allow of NULL. */
	return (struct test_set){found->count ? found->items : (void *)found, found->count};
}

static bool has_field(enum call_id call, unsigned field)
{
	for (unsigned i = 0; i < call_spelling(call)->count; i++)
		if (spelling_arguments(call_spelling(call))[i].field == field)
			return true;
	return false;
}

/*
 * The call that usually performs the operation. A rule on fchmod is written in the form of chmod, but the call to try
 * is fchmod.
 */
static enum call_id usual_spelling(enum operation_id operation)
{
	enum call_id usual = operation_info(operation)->classic;

	for (unsigned call = 1; call < CALL_COUNT && call_spelling(usual)->operation != operation; call++)
		if (call_spelling(call)->operation == operation)
			usual = call;
	return usual;
}

static bool follows_links(enum call_id call)
{
	return call_rows[call].path_count && path_rules[call_rows[call].first_path].follow;
}

bool grid_needs_spelling(const struct call_grid *grid, enum call_id call)
{
	enum call_id classic = usual_spelling(grid->operation);

	/* Rules on raw calls tell an operation's spellings apart, so each spelling that this CPU has is tried. */
	if (grid->tests_raw_calls)
		return call_number(call) >= 0 &&
		       (call == classic || call_spelling(call)->operation == grid->operation ||
		        grid_is_rmdir_at(grid, call));
	if (call == classic || call_spelling(call)->operation != grid->operation)
		return call == classic;
	/* clone3 has more flag bits than clone, and lstat sees a symbolic link where stat does not. */
	if (call == CALL_clone3 || (grid->links->count && follows_links(classic) && !follows_links(call)))
		return true;
	for (size_t i = 0; i < grid->tests.count; i++) {
		const struct test *test = test_number(grid, i)->test;

		if (is_integer_test(test) && has_field(call, test->field) && !has_field(classic, test->field))
			return true;
	}
	return false;
}

void grid_add_axis(struct call_grid *grid, enum axis_kind kind, unsigned index, const struct vector *choices)
{
	if (grid->axis_count == AXIS_LIMIT)
		grid->doubt = TOO_MANY_CASES;
	else
		grid->axes[grid->axis_count++] =
		        (struct axis){kind, index, choices ? choices->count : 2, choices ? choices->items : NULL};
}

struct vector *grid_strings(struct call_grid *grid, struct test_set tests, bool are_paths)
{
	struct vector *strings = NEW(&grid->workspace, struct vector);

	if (!string_classes(&grid->workspace, tests, are_paths, strings))
		grid->doubt = TOO_MANY_CASES;
	return strings;
}

bool regexes_equal(const struct compiler *a, uint32_t a_number, const struct compiler *b, uint32_t b_number)
{
	const pcre2_code *codes[] = {((pcre2_code **)a->regexes.items)[a_number],
	                             ((pcre2_code **)b->regexes.items)[b_number]};
	size_t sizes[COUNT(codes)];

	for (size_t i = 0; i < COUNT(codes); i++)
		pcre2_pattern_info(codes[i], PCRE2_INFO_SIZE, &sizes[i]);
	return sizes[0] == sizes[1] && memcmp(codes[0], codes[1], sizes[0]) == 0;
}

/* Each distinct regular expression gets an axis, whose index is twice the expression's number plus its side. */
static void add_regexes(struct call_grid *grid)
{
	struct test_set tests = grid_tests(grid, TEST_REGEX, NO_FIELD);
	unsigned first = grid->axis_count;

	for (const struct test_ref *ref = tests.items; ref < tests.items + tests.count; ref++) {
		enum side side = ref->side;
		const struct axis *axis = &grid->axes[first], *end = &grid->axes[grid->axis_count];

		while (axis < end && !regexes_equal(grid->policies[axis->index % 2], axis->index / 2,
		                                    grid->policies[side], ref->test->operand))
			axis++;
		if (axis == end)
			grid_add_axis(grid, AXIS_REGEX, 2 * ref->test->operand + side, NULL);
	}
}

void grid_choose_axes(struct call_grid *grid, enum call_id call, const struct vector *paths)
{
	grid->call = call;
	grid->axis_count = 0;
	grid_add_arguments(grid, paths);
	grid_add_callers(grid);
	add_regexes(grid);
}
