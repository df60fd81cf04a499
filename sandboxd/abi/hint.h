/*
 * A hint: the line that tells which option would allow a call that the standard sandbox has refused. The runtime writes
 * its text, and under the full floor sends it to the supervisor as the PART_REPORT of a REQUEST_HINT.
 */
#pragma once

#include "base/common.h"

#include <linux/limits.h>

#define HINT_LIMIT 10

/* A part of the run's settings. */
struct hint_settings {
	uint32_t last_denial; /* the rules of --deny open the options' policy, and end on this line */
	char home[512];       /* the user's own, resolved; or its start, if it is longer */
};

struct hint {
	uint64_t key; /* the same for refusals that need no second line */
	/* The call would have failed anyway, unless access() with this mode succeeds on each path that is not empty. */
	struct hint_file {
		uint32_t mode;
		char path[PATH_MAX];
	} files[2];
	char line[PIPE_BUF]; /* without its newline. A pipe takes this much in one piece */
};

/* What is to become of a hint. It is also the result of the request. */
enum hint_fate {
	HINT_IS_SETTLED, /* it has been printed, or needs no line */
	HINT_IS_DUE,     /* the process is to print it */
	HINTS_ARE_SPENT, /* no more will be printed */
};
