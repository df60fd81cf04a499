/* Host names as the evaluator has them: in lower case, and without a final dot. A pattern is a name, or "*.DOMAIN". */
#pragma once

#include "base/common.h"

#include <string.h>

static inline bool host_matches(const char *pattern, const char *name)
{
	size_t length = strlen(name), tail = strlen(pattern) - 1;

	if (pattern[0] != '*')
		return strcmp(pattern, name) == 0;
	return length > tail && strcmp(name + length - tail, pattern + 1) == 0;
}
