/* The axes of who makes a call: the program, the user and the frames on the stack. */
#include "policy/tools/authoring/diff/space.h"

#define UNNAMED_USER 54321

/* A name is tried in the directory of each path too, for rules that go by both. */
static void add_programs(struct space *space)
{
	struct vector *programs = space_strings(space, space_tests(space, TEST_PATTERN, FIELD_PROGRAM), true);
	struct vector *names = space_strings(space, space_tests(space, TEST_PATTERN, FIELD_PROGRAM_NAME), false);

	for (uint32_t path = 0, count = programs->count; names->count > 1 && path < count; path++)
		for (uint32_t name = 0; name < names->count; name++) {
			const char *other = ((const char **)programs->items)[path];

			*VECTOR_ADD(&space->workspace, programs, const char *) =
			        workspace_format(&space->workspace, "%.*s/%s", (int)(strrchr(other, '/') - other),
			                         other, ((const char **)names->items)[name]);
		}
	if (programs->count > 1)
		space_add_axis(space, AXIS_PROGRAM, 0, programs);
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

static void add_users(struct space *space)
{
	struct test_set tests = space_tests(space, TEST_USER, NO_FIELD);
	struct vector *users = NEW(&space->workspace, struct vector);

	*VECTOR_ADD(&space->workspace, users, uint64_t) = unnamed_user(tests);
	for (size_t i = 0; i < tests.count; i++) {
		uint32_t known = 0;

		while (known < users->count && ((uint64_t *)users->items)[known] != tests.items[i].test->operand)
			known++;
		if (known == users->count)
			*VECTOR_ADD(&space->workspace, users, uint64_t) = tests.items[i].test->operand;
	}
	if (tests.count)
		space_add_axis(space, AXIS_USER, 0, users);
}

static void add_frame(struct space *space, struct trie *seen, struct recorded_frame frame)
{
	const char *key = workspace_format(&space->workspace, "%u %lx %s:%s", frame.relation, frame.place.offset,
	                                   frame.object, frame.place.symbol ?: "");

	if ((*trie_value(&space->workspace, seen, key, strlen(key)))++)
		return;
	if (space->axis_count < AXIS_LIMIT)
		space->frames[space->axis_count] = frame;
	space_add_axis(space, AXIS_FRAME, space->axis_count, NULL);
}

/* A frame for each place, in each class of object that the place names. */
static void add_frames(struct space *space)
{
	struct test_set callers = space_tests(space, TEST_CALLER, NO_FIELD);
	struct vector *patterns = NEW(&space->workspace, struct vector);
	struct trie *seen = NEW(&space->workspace, struct trie);

	for (const struct owned_test *caller = callers.items; caller < callers.items + callers.count; caller++) {
		const struct image_place *places = image_section(caller->image, SECTION_PLACES);

		for (uint32_t i = places[caller->test->operand].patterns; i; i = image_test(caller->image, i)->next)
			*VECTOR_ADD(&space->workspace, patterns, struct owned_test) =
			        (struct owned_test){caller->image, image_test(caller->image, i)};
	}

	const struct vector *objects = space_strings(space, (struct test_set){patterns->items, patterns->count}, false);
	for (const struct owned_test *caller = callers.items; caller < callers.items + callers.count; caller++)
		for (const char **object = objects->items; object < (const char **)objects->items + objects->count;
		     object++)
			if (policy_place_names(caller->image, caller->test->operand, *object, ""))
				add_frame(space, seen,
				          (struct recorded_frame){caller->test->field, *object,
				                                  policy_place(caller->image, caller->test->operand)});
}

void space_add_callers(struct space *space)
{
	add_programs(space);
	add_users(space);
	if (space_tests(space, TEST_LOADER, NO_FIELD).count)
		space_add_axis(space, AXIS_LOADER, 0, NULL);
	add_frames(space);
}
