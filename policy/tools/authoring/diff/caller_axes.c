/* Adds the axes for who makes a call to a grid: the program, the user, the loader, the frames on the stack, and the
 * triggers that have fired. */
#include "policy/describe/triggers.h"
#include "policy/tools/authoring/diff/call_grid.h"

#define UNNAMED_USER 54321

/* Each program name is also tried in the directory of each program path, for rules that test both. */
static void add_programs(struct call_grid *grid)
{
	struct vector *programs = grid_strings(grid, grid_tests(grid, TEST_PATTERN, FIELD_PROGRAM), true);
	struct vector *names = grid_strings(grid, grid_tests(grid, TEST_PATTERN, FIELD_PROGRAM_NAME), false);

	for (uint32_t path = 0, count = programs->count; names->count > 1 && path < count; path++)
		for (uint32_t name = 0; name < names->count; name++) {
			const char *other = ((const char **)programs->items)[path];

			*VECTOR_ADD(&grid->workspace, programs, const char *) =
			        workspace_format(&grid->workspace, "%.*s/%s", (int)(strrchr(other, '/') - other), other,
			                         ((const char **)names->items)[name]);
		}
	if (programs->count > 1)
		grid_add_axis(grid, AXIS_PROGRAM, 0, programs);
}

static uint32_t unnamed_user(struct test_set tests)
{
	uint32_t user = UNNAMED_USER;

	for (size_t i = 0; i < tests.count;)
		if (tests.items[i++].test->operand == user) {
			user++;
			i = 0;
		}
	return user;
}

static void add_users(struct call_grid *grid)
{
	struct test_set tests = grid_tests(grid, TEST_USER, NO_FIELD);
	struct vector *users = NEW(&grid->workspace, struct vector);

	*VECTOR_ADD(&grid->workspace, users, uint64_t) = unnamed_user(tests);
	for (size_t i = 0; i < tests.count; i++) {
		uint32_t known = 0;

		while (known < users->count && ((uint64_t *)users->items)[known] != tests.items[i].test->operand)
			known++;
		if (known == users->count)
			*VECTOR_ADD(&grid->workspace, users, uint64_t) = tests.items[i].test->operand;
	}
	if (tests.count)
		grid_add_axis(grid, AXIS_USER, 0, users);
}

static void add_frame(struct call_grid *grid, struct trie *seen, struct resolved_frame frame)
{
	const char *key = workspace_format(&grid->workspace, "%u %lx %s:%s", frame.relation, frame.place.offset,
	                                   frame.object, frame.place.symbol ?: "");

	if ((*trie_value(&grid->workspace, seen, key, strlen(key)))++)
		return;
	if (grid->axis_count < AXIS_LIMIT)
		grid->frames[grid->axis_count] = frame;
	grid_add_axis(grid, AXIS_FRAME, grid->axis_count, NULL);
}

/*
 * Adds one axis for each place that a rule names after at, from or via, in each class of object that the place matches.
 */
static void add_frames(struct call_grid *grid)
{
	struct test_set callers = grid_tests(grid, TEST_CALLER, NO_FIELD);
	struct vector *patterns = NEW(&grid->workspace, struct vector);
	struct trie *seen = NEW(&grid->workspace, struct trie);

	for (const struct test_ref *caller = callers.items; caller < callers.items + callers.count; caller++) {
		const struct policy_image *whole = grid->policies[caller->side]->image;
		const struct image_place *places = image_section(whole, SECTION_PLACES);

		for (uint32_t i = places[caller->test->operand].patterns; i; i = image_test(whole, i)->next)
			*VECTOR_ADD(&grid->workspace, patterns, struct test_ref) =
			        (struct test_ref){whole, image_test(whole, i), caller->side};
	}

	const struct vector *objects = grid_strings(grid, (struct test_set){patterns->items, patterns->count}, false);
	for (const struct test_ref *caller = callers.items; caller < callers.items + callers.count; caller++)
		for (const char **object = objects->items; object < (const char **)objects->items + objects->count;
		     object++)
			if (policy_place_names(grid->policies[caller->side]->image, caller->test->operand, *object, ""))
				add_frame(grid, seen,
				          (struct resolved_frame){caller->test->field, *object,
				                                  policy_place(grid->policies[caller->side]->image,
				                                               caller->test->operand)});
}

/* The two policies may number the same trigger differently, so it goes by its text. */
static void add_triggers(struct call_grid *grid)
{
	struct test_set tests = grid_tests(grid, TEST_UNTIL, NO_FIELD);
	struct trie *seen = NEW(&grid->workspace, struct trie);

	for (const struct test_ref *ref = tests.items; ref < tests.items + tests.count; ref++) {
		const char *text = trigger_text(ref->image, ref->test->operand);

		if ((*trie_value(&grid->workspace, seen, text, strlen(text)))++)
			continue;
		if (grid->axis_count < AXIS_LIMIT)
			grid->triggers[grid->axis_count] = text;
		grid_add_axis(grid, AXIS_TRIGGER, grid->axis_count, NULL);
	}
}

void grid_add_callers(struct call_grid *grid)
{
	add_programs(grid);
	add_users(grid);
	if (grid_tests(grid, TEST_LOADER, NO_FIELD).count)
		grid_add_axis(grid, AXIS_LOADER, 0, NULL);
	add_frames(grid);
	add_triggers(grid);
}
