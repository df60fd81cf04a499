/*
 * Resolves a path and holds on to the result. A pin is an O_PATH descriptor of the file, or of its directory together
 * with the last name. A call that is made on the pin reaches what `resolved` names, whatever is renamed or swapped
 * meanwhile.
 */
#pragma once

#include "policy/core/paths/path.h"

/* What a call does with a path's last component, which decides what is pinned. */
enum reach {
	REACH_FILE,   /* the file */
	REACH_ENTRY,  /* the name in its directory, never followed: mkdir, unlink, rename */
	REACH_OPEN,   /* the name in its directory once links are followed; or the file, for `.` or a link in /proc */
	REACH_CREATE, /* the same, under O_CREAT */
};

/* Descriptors are O_PATH, or -1. A path that is `by_descriptor` pins nothing. */
struct pin {
	int error; /* the negative errno of the kernel's own lookup; nothing is pinned then */
	int file;
	int directory;
	const char *name;     /* in `directory`; points into the path */
	bool slash;           /* a slash follows the last component, so it must be a directory */
	bool is_program_link; /* the file is the task's /proc/PID/exe, and the call does not follow it */
};

/*
 * 0, or a negative errno if the path cannot be named and so cannot be judged. `held` is NULL, or the pin of the call's
 * other path, which this one must not be able to name as a descriptor.
 */
MUST_CHECK int path_pin(struct path *path, enum reach reach, struct pin *pin, const struct pin *held);
/* Pins the file of a path that is `by_descriptor`, for a call that opens or executes that file. */
MUST_CHECK int path_pin_descriptor(struct path *path, struct pin *pin);
void pin_release(struct pin *pin);
