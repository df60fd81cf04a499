/* Whether one clause matches all that another does. It may say no in error, never yes. */
#pragma once

#include "policy/eval/image.h"

struct comparison {
	const struct policy_image *image;
	long steps; /* left to spend; without any, the answer is no */
};

bool clause_covers(struct comparison *comparison, const struct clause *wide, const struct clause *narrow);
