/* Gathers the tests that two policies make on an operation, and decides which of its calls need a grid. */
#include "policy/tools/authoring/diff/call_grid.h"

#include "policy/core/eval/pattern.h"
#include "policy/core/eval/regex.h"
#include "policy/core/request/kernel_flags.h"
#include "policy/core/tables/rows.h"

#include <sched.h>

#define IA32_PAGE_SHIFT 12

static void gather(struct call_grid *grid, const struct policy_image *image, uint32_t index, bool whole_chain)
{
	for (const struct test *test; index; index = whole_chain ? test->next : 0) {
		test = image_test(image, index);
		if (test->kind == TEST_ALL || test->kind == TEST_ANY || test->kind == TEST_NOT)
			gather(grid, image, test->operand, true);
		else
			*VECTOR_ADD(&grid->workspace, &grid->tests, struct test_ref) = (struct test_ref){image, test};
		if (test->kind == TEST_ARGV)
			gather(grid, image, test->operand, true);
		if (test->kind == TEST_TIMING)
			grid->doubt = "rules with chance, nth or after are not compared";
		if (test->kind == TEST_UNHANDLED)
			grid->doubt = "what a handler does with a call is not compared";
	}
}

void grid_start(struct call_grid *grid)
{
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const struct policy_image *image = grid->policies[side]->image;
		struct clause_walk walk = clause_walk_start(image, grid->operation, operation_access(grid->operation));

		for (const struct clause *clause; (clause = clause_walk_next(image, &walk));) {
			grid->tests_raw_calls |= clause->call != CALL_UNKNOWN;
			gather(grid, image, clause->key, false);
			gather(grid, image, clause->tests, true);
			gather(grid, image, image_rule(image, clause->rule)->conditions, true);
		}
	}
}

static const struct test_ref *test_number(const struct call_grid *grid, size_t index)
{
	return (const struct test_ref *)grid->tests.items + index;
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

static bool is_integer_test(const struct test *test)
{
	return test->kind == TEST_MASK || test->kind == TEST_RANGE;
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

static void add_implied_test(struct call_grid *grid, struct vector *tests, struct test test)
{
	struct test *copy = NEW(&grid->workspace, struct test);

	*copy = test;
	VECTOR_ADD(&grid->workspace, tests, struct test_ref)->test = copy;
}

/* Adds tests for the distinctions that the evaluator itself makes on an argument, whatever the rules test. */
static void add_implied_tests(struct call_grid *grid, const struct parameter *parameter, struct vector *tests)
{
	/* These flags choose the kind of access, which the @path groups test. */
	static const uint64_t open_masks[] = {O_ACCMODE, OPEN_CREATES | O_TRUNC, O_PATH};
	/* Unless its flag is set, each of clone's other arguments counts as 0. */
	static const uint64_t clone_masks[] = {CLONE_PARENT_SETTID, CLONE_SETTLS, CLONE_CHILD_SETTID};

	if (grid->operation == OP_open && parameter->family == FAMILY_OPEN) {
		add_implied_test(grid, tests, (struct test){.kind = TEST_MASK, .mask = O_ACCMODE, .value = O_WRONLY});
		for (size_t i = 0; i < COUNT(open_masks); i++)
			add_implied_test(grid, tests, (struct test){.kind = TEST_MASK, .mask = open_masks[i]});
	}
	if (grid_is_rmdir_at(grid, grid->call) && parameter == &spelling_arguments(call_spelling(CALL_unlinkat))[2])
		add_implied_test(grid, tests,
		                 (struct test){.kind = TEST_MASK, .mask = AT_REMOVEDIR, .value = AT_REMOVEDIR});
	for (size_t i = 0; i < grid->tests.count; i++) {
		struct test test = *test_number(grid, i)->test;

		if (!is_integer_test(&test))
			continue;
		if (grid->call == CALL_clone && parameter->field == FIELD_clone_flags && test.field != parameter->field)
			for (size_t mask = 0; mask < COUNT(clone_masks); mask++)
				add_implied_test(grid, tests,
				                 (struct test){.kind = TEST_MASK, .mask = clone_masks[mask]});
		/* mmap2 counts its offset in pages. */
		if (grid->call == CALL_mmap && parameter->field == FIELD_mmap_offset && test.field == FIELD_mmap_page) {
			test.low <<= IA32_PAGE_SHIFT;
			test.span <<= IA32_PAGE_SHIFT;
			test.span |= test.kind == TEST_RANGE ? (1 << IA32_PAGE_SHIFT) - 1 : 0;
			add_implied_test(grid, tests, test);
		}
	}
}

static void add_integer(struct call_grid *grid, enum axis_kind kind, unsigned index, const struct parameter *parameter)
{
	struct workspace *workspace = &grid->workspace;
	struct vector *tests = NEW(workspace, struct vector), *values = NEW(workspace, struct vector);

	for (size_t i = 0; i < grid->tests.count; i++) {
		const struct test *test = test_number(grid, i)->test;

		if (is_integer_test(test) && (test->field == parameter->field || test->field == FIELD_ARGUMENT + index))
			*VECTOR_ADD(workspace, tests, struct test_ref) = *test_number(grid, i);
	}
	add_implied_tests(grid, parameter, tests);
	if (!integer_classes(workspace, (struct test_set){tests->items, tests->count}, parameter->bits, values))
		grid->doubt = TOO_MANY_CASES;
	if (!tests->count && parameter->family == FAMILY_DIRECTORY)
		*(uint64_t *)values->items = AT_FDCWD;
	grid_add_axis(grid, kind, index, values);
}

struct vector *grid_strings(struct call_grid *grid, struct test_set tests, bool are_paths)
{
	struct vector *strings = NEW(&grid->workspace, struct vector);

	if (!string_classes(&grid->workspace, tests, are_paths, strings))
		grid->doubt = TOO_MANY_CASES;
	return strings;
}

static void add_words(struct call_grid *grid)
{
	struct test_set forms = grid_tests(grid, TEST_ARGV, NO_FIELD);
	bool goes_on = forms.count;

	for (unsigned word = 0; goes_on; word++) {
		struct test_ref *tests = workspace_take(&grid->workspace, forms.count * sizeof *tests);
		size_t count = 0;

		if (word == WORD_LIMIT) {
			grid->doubt = TOO_MANY_CASES;
			return;
		}
		goes_on = false;
		for (const struct test_ref *form = forms.items; form < forms.items + forms.count; form++) {
			uint32_t index = form->test->operand;

			for (unsigned skipped = 0; skipped < word && index; skipped++)
				index = image_test(form->image, index)->next;
			if (index && image_test(form->image, index)->kind == TEST_PATTERN)
				tests[count++] = (struct test_ref){form->image, image_test(form->image, index)};
			goes_on |= index && image_test(form->image, index)->next;
		}

		struct vector *strings = grid_strings(grid, (struct test_set){tests, count}, false);
		*VECTOR_ADD(&grid->workspace, strings, const char *) = NULL;
		grid_add_axis(grid, AXIS_WORD, word, strings);
	}
}

/* `paths` has one path for each class under all patterns. Keeps one for each class under this operation's patterns. */
static const struct vector *paths_for(struct call_grid *grid, const struct vector *paths)
{
	struct test_set tests = grid_tests(grid, TEST_PATTERN, NO_FIELD);
	struct vector *kept = NEW(&grid->workspace, struct vector), *key = NEW(&grid->workspace, struct vector);
	struct trie *seen = NEW(&grid->workspace, struct trie);

	/* A link or a rename is also judged by the rules of other operations, so every class matters. */
	if (grid->operation == OP_link || grid->operation == OP_rename)
		return paths;
	for (const char **path = paths->items; path < (const char **)paths->items + paths->count; path++) {
		key->count = 0;
		VECTOR_ADD(&grid->workspace, key, uint32_t);
		for (uint32_t i = 0; i < tests.count; i++)
			if (pattern_matches(tests.items[i].image, &tests.items[i].test->pattern,
			                    (struct bytes){*path, strlen(*path)}))
				*VECTOR_ADD(&grid->workspace, key, uint32_t) = i;
		if (!(*trie_value(&grid->workspace, seen, key->items, key->count * sizeof(uint32_t)))++)
			*VECTOR_ADD(&grid->workspace, kept, const char *) = *path;
	}
	return kept;
}

static void add_arguments(struct call_grid *grid, const struct vector *all_paths)
{
	const struct spelling *spelling = call_spelling(grid->call);
	const struct vector *paths = paths_for(grid, all_paths);
	unsigned files = 0;

	for (unsigned i = 0; i < spelling->count; i++) {
		const struct parameter *parameter = &spelling_arguments(spelling)[i];
		struct vector *addresses = NEW(&grid->workspace, struct vector);

		if (parameter->kind == VALUE_PATH) {
			grid_add_axis(grid, AXIS_PATH, files++, paths);
		} else if (parameter->kind == VALUE_STRING) {
			grid_add_axis(grid, AXIS_STRING, i,
			              grid_strings(grid, grid_tests(grid, TEST_PATTERN, parameter->field), false));
		} else if (parameter->kind == VALUE_ADDRESS) {
			address_classes(grid, paths, addresses);
			grid_add_axis(grid, AXIS_ADDRESS, i, addresses);
		} else if (parameter->kind == VALUE_ARGV) {
			add_words(grid);
		} else {
			add_integer(grid, AXIS_INTEGER, i, parameter);
		}
	}
	if (grid->call == CALL_mount)
		grid_add_axis(grid, AXIS_PATH, files++, paths);
	if (!files && operation_access(grid->operation))
		grid_add_axis(grid, AXIS_PATH, 0, paths);
	if (grid->call == CALL_openat2 || grid->call == CALL_clone3) {
		unsigned flags = grid->call == CALL_openat2 ? FIELD_open_flags : FIELD_clone_flags;

		add_integer(grid, AXIS_FLAGS, CALL_ARGUMENTS,
		            &operation_fields(operation_info(grid->operation))[flags]);
	}
	if (grid_tests(grid, TEST_BLOCK_DEVICE, NO_FIELD).count)
		grid_add_axis(grid, AXIS_BLOCK_DEVICE, 0, NULL);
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
		enum side side = ref->image == grid->policies[SIDE_OLD]->image ? SIDE_OLD : SIDE_NEW;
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
	add_arguments(grid, paths);
	grid_add_callers(grid);
	add_regexes(grid);
}
