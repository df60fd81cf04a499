/* The policies of policy/includes, built into the program. */
#pragma once

#include "base/common.h"

struct shipped {
	const char *name; /* "<stdio>" */
	const char *text;
	size_t length;
	bool implied; /* detox adds it automatically, and a policy cannot include it */

	/* These are NULL unless it is a profile. */
	const char *profile;   /* its name for --profile */
	const char *summary;   /* its first comment line */
	const char *programs;  /* the names on its "# For:" lines, with spaces between */
	const char *addresses; /* likewise "# Addresses:", the variables that name a registry by its URL */
	bool starts_tools;     /* it has the line "# Starts: any tool", and so brings the other profiles */
};

/* Ends with a NULL name. */
extern const struct shipped shipped_policies[];
