/* Has the supervisor act with no more than its caller has: the same IDs, groups, capabilities, umask and namespaces. */
#pragma once

#include "sandboxd/supervisor/caller.h"

enum likeness_need {
	NEEDS_UMASK = 1,       /* the call may create a file */
	NEEDS_OWN_PROCESS = 2, /* it will change the working directory, the root or the Landlock domain */
};

/* Finds out who the caller is. Afterwards its namespaces must be closed, even on failure. */
MUST_CHECK bool likeness_learn(struct caller *caller, unsigned needs);

/* Calls `body` as the caller, within the caller's own Landlock rulesets. 0 or a negative errno. */
MUST_CHECK int likeness_run(struct caller *caller, unsigned needs, void (*body)(struct caller *caller));
