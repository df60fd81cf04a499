/* A call's signature: the arguments that its name takes in a policy, which may differ from the kernel's. */
#pragma once

#include "policy/tools/tables/names.h"

struct signature {
	const struct call_name *name; /* NULL if there is no such call */
	bool raw;
	unsigned count;
	struct parameter parameters[CALL_ARGUMENTS];
};

/* For "open" or "raw.openat". */
struct signature signature_of(const char *name);
