/* Adds the axes for a call's arguments to a grid: integers, paths, strings, addresses and the words of argv. */
#include "policy/core/eval/pattern.h"
#include "policy/core/request/kernel_flags.h"
#include "policy/core/tables/rows.h"
#include "policy/tools/authoring/diff/call_grid.h"

#include <sched.h>

#define IA32_PAGE_SHIFT 12
#define SORTING_LIMIT 20000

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
				tests[count++] =
				        (struct test_ref){form->image, image_test(form->image, index), form->side};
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
	/* It would take longer than to try them all. */
	if ((uint64_t)paths->count * tests.count > SORTING_LIMIT)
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

void grid_add_arguments(struct call_grid *grid, const struct vector *all_paths)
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
