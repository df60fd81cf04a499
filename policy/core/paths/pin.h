/* Resolving a path so that what was found stays found: a call made on the pin reaches what `resolved` names. */
#pragma once

#include "policy/core/paths/path.h"

/* What a call wants of a path's last component. */
enum reach {
	REACH_FILE,   /* the file */
	REACH_ENTRY,  /* the name in its directory, never followed: mkdir, unlink, rename */
	REACH_OPEN,   /* the name in its directory once links are followed; or the file, if no name led to it */
	REACH_CREATE, /* the same, under O_CREAT */
};

/* Descriptors are O_PATH, or -1. A path that is `by_descriptor` pins nothing. */
struct pin {
	int error; /* the negative errno of the kernel's own lookup; nothing is pinned then */
	int file;
	int directory;
	const char *name;     /* in `directory`; points into the path */
	bool slash;           /* a slash follows the last component, so it must be a directory */
	bool is_program_link; /* the file is the caller's own /proc/PID/exe, not followed */
};

/* Resolves a path. `held` is NULL, or a pin of the caller's that it must not see. */
MUST_CHECK int path_pin(struct path *path, enum reach reach, struct pin *pin, const struct pin *held);
/* For a path that is `by_descriptor`, and whose file is to be opened again: this does pin it. */
MUST_CHECK int path_pin_descriptor(struct path *path, struct pin *pin);
void pin_release(struct pin *pin);
