/*
 * Decides whether one clause covers another: whether it matches every call that the other does.
 *
 * In doubt the answer is no. A yes can be wrong only for a regular expression, which is tried on just a few of the
 * paths that a pattern matches.
 */
#pragma once

#include "policy/core/eval/pattern.h"

/* The value that one integer argument is taken to have. */
struct assumption {
	bool holds;
	uint8_t field;
	uint64_t value;
};

struct comparison {
	const struct policy_image *image;
	long steps;    /* the remaining budget; once it is spent, the answer is no */
	void *regexes; /* the compiled expressions; if NULL, each covers only itself */
	struct assumption assumed;
	uint32_t choice, chosen; /* a TEST_ANY of the narrow clause, and the one alternative that stands for it */
};

bool clause_covers(struct comparison *comparison, const struct clause *wide, const struct clause *narrow);
/* The same for their paths, arguments and callers alone, whatever their operations and kinds of access. */
bool tests_cover(struct comparison *comparison, const struct clause *wide, const struct clause *narrow);
/* Whether a chain of tests can hold under the assumption. */
bool tests_admit(const struct policy_image *image, uint32_t chain, struct assumption assumed);
/* What every path that the clause matches starts with; it may be empty. */
struct bytes clause_path_start(const struct policy_image *image, const struct clause *clause);
