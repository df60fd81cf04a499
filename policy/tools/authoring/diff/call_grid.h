/*
 * A grid of calls: all the uses of one system call that two policies could tell apart.
 *
 * Each thing that a rule can test, such as an argument or the user, is an axis, with one choice for each class of its
 * values. Every combination of choices is one call to try: see trial_call.h.
 */
#pragma once

#include "policy/tools/authoring/diff/classes.h"
#include "policy/tools/authoring/resolved_call.h"

enum side {
	SIDE_OLD,
	SIDE_NEW,
	SIDE_COUNT,
};

enum axis_kind {
	AXIS_INTEGER, /* these three are of argument `index` */
	AXIS_STRING,
	AXIS_ADDRESS,
	AXIS_FLAGS, /* flags that are passed in a structure */
	AXIS_PATH,  /* file number `index` */
	AXIS_BLOCK_DEVICE,
	AXIS_WORD, /* word number `index` of argv */
	AXIS_PROGRAM,
	AXIS_USER,
	AXIS_LOADER,
	AXIS_FRAME,   /* whether frame `index` is on the stack */
	AXIS_TRIGGER, /* whether trigger `index` has fired */
	AXIS_REGEX,   /* what regular expression `index` is assumed to say */
};

struct axis {
	enum axis_kind kind;
	unsigned index;
	uint32_t count;
	const void *choices; /* uint64_t, strings or struct address; NULL for no and yes */
};

#define AXIS_LIMIT 48
#define WORD_LIMIT 8
#define TOO_MANY_CASES "the rules tell too many cases apart"

struct call_grid {
	struct workspace workspace;
	struct compiler *const *policies;
	const struct vector *links; /* the members of path classes that are symbolic links on this host */
	enum operation_id operation;
	struct vector tests; /* of struct test_ref, without TEST_ALL, TEST_ANY and TEST_NOT */
	bool tests_raw_calls;
	bool names_regexes;    /* a rule that names the operation has a regular expression */
	bool combines_regexes; /* a clause has one within not(), or more than one */

	enum call_id call;
	struct axis axes[AXIS_LIMIT];
	unsigned axis_count;
	struct resolved_frame frames[AXIS_LIMIT];
	const char *triggers[AXIS_LIMIT];
	const char *doubt; /* why the grid may miss a difference, or NULL */
};

/* Gathers the tests of the operation. Every function may jump to workspace.exhausted. */
void grid_start(struct call_grid *grid);
/*
 * Whether this call needs a grid of its own, because it can show a difference that the operation's usual call cannot.
 */
bool grid_needs_spelling(const struct call_grid *grid, enum call_id call);
/* `paths` has a member of each class of paths. Axes of regular expressions come last. */
void grid_choose_axes(struct call_grid *grid, enum call_id call, const struct vector *paths);

/*
 * One path of each class under all patterns of both policies, except for paths that pass through a symbolic link on
 * this host. Returns false if there were too many classes.
 */
bool path_classes(struct workspace *workspace, struct compiler *const *policies, struct vector *members,
                  struct vector *links);

/* The rest is for the files that add axes. Without `choices`, an axis has two: no and yes. */
void grid_add_axis(struct call_grid *grid, enum axis_kind kind, unsigned index, const struct vector *choices);
void grid_add_arguments(struct call_grid *grid, const struct vector *all_paths);
void grid_add_callers(struct call_grid *grid);
struct vector *grid_strings(struct call_grid *grid, struct test_set tests, bool are_paths);
void address_classes(struct call_grid *grid, const struct vector *paths, struct vector *members);
/* The tests of a kind on a field; NO_FIELD is any. */
struct test_set grid_tests(struct call_grid *grid, enum test_kind kind, unsigned field);

/* Whether two regular expressions, each of its own policy, are the same one. */
bool regexes_equal(const struct compiler *a, uint32_t a_number, const struct compiler *b, uint32_t b_number);

/* unlinkat with AT_REMOVEDIR is an rmdir, and some CPUs have no other call for it. */
static inline bool grid_is_rmdir_at(const struct call_grid *grid, enum call_id call)
{
	return grid->operation == OP_rmdir && call == CALL_unlinkat;
}

static inline const struct test_ref *test_number(const struct call_grid *grid, size_t index)
{
	return (const struct test_ref *)grid->tests.items + index;
}

static inline bool is_integer_test(const struct test *test)
{
	return test->kind == TEST_MASK || test->kind == TEST_RANGE;
}
