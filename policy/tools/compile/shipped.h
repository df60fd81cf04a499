/* The policies of policy/includes, built into the program. */
#pragma once

#include "base/common.h"

struct shipped {
	const char *name; /* "<stdio>" */
	const char *text;
	size_t length;
	bool implied; /* detox adds it automatically, and a policy cannot include it */
};

/* Ends with a NULL name. */
extern const struct shipped shipped_policies[];
