/*
 * Makes up paths that patterns match, so that a check can have the evaluator judge a concrete case. An example is only
 * a candidate: whoever takes one tests it against the real pattern or regular expression.
 */
#pragma once

#include "policy/core/eval/pattern.h"

#define OUTLINE_LIMIT 256
#define EXAMPLE_SIZE (4 * OUTLINE_LIMIT + 2)

/* A pattern as one row of steps, its literal start included. It has no steps if the pattern is too long. */
struct outline {
	uint16_t steps[OUTLINE_LIMIT];
	size_t count;
};

void outline_pattern(struct outline *outline, const struct policy_image *image, const struct pattern *pattern);
/* A guess at some of what a regular expression matches: the first of all alternatives, and one of each repeat. */
void outline_regex(struct outline *outline, const char *regex);

/* The path with an x in place of each wildcard. */
struct bytes outline_example(const struct outline *outline, char path[EXAMPLE_SIZE]);
/* Finds a path that fits both outlines, if there is one. Takes the work that it does from `*budget`. */
bool outlines_meet(const struct outline *a, const struct outline *b, char path[EXAMPLE_SIZE], long *budget);
