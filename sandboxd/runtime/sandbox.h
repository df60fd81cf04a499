/* What the whole runtime knows of this run. */
#pragma once

#include "policy/eval/eval.h"
#include "sandboxd/launch/settings.h"

struct sandbox {
	const struct settings *settings;
	const struct policy_image *policy;
	const char *program; /* the running program's resolved path */
};

extern struct sandbox sandbox;

/* Ends the whole process by SIGSYS. */
_Noreturn void sandbox_kill(void);
