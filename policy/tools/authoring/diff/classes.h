/*
 * Sorts all values of an argument into classes that a set of tests cannot tell apart, and gives one member of each.
 * Judging those few is then as good as judging all.
 */
#pragma once

#include "policy/core/eval/image.h"
#include "policy/tools/syntax/workspace.h"

/* A test, with the image of the policy that it belongs to. */
struct test_ref {
	const struct policy_image *image;
	const struct test *test;
	uint8_t side; /* enum side; only a grid's own tests have it */
};

struct test_set {
	const struct test_ref *items;
	size_t count;
};

/* Both return false if there are too many classes; those found so far are then still of use. */

/* For TEST_MASK and TEST_RANGE. Adds uint64_t values. */
bool integer_classes(struct workspace *workspace, struct test_set tests, unsigned bits, struct vector *members);

/* For TEST_PATTERN. Adds strings. A path is absolute, and has no name that is empty, "." or "..". */
bool string_classes(struct workspace *workspace, struct test_set tests, bool are_paths, struct vector *members);
