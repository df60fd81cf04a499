/* The policies of policy/includes, built into the program. */
#pragma once

#include "base/common.h"

struct shipped {
	const char *name; /* "<stdio>" */
	const char *text;
	size_t length;
	bool implied; /* detox adds it by itself, and it cannot be included */
};

/* Ends with a NULL name. */
extern const struct shipped shipped_policies[];
