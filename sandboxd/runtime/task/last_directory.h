/*
 * The name of the directory in which a name is looked up. To read it from /proc costs three times as much as a stat,
 * and find, du and git look up one name after another in the same directory.
 *
 * So the name is remembered, but only through an unbroken series of look-ups. Any other call ends the series, so none
 * has to be watched for what it may change: a descriptor, the working directory, the root, a name or a mount. And a
 * program that waits for another process to rename the directory makes a call to do so.
 */
#pragma once

#include "policy/core/paths/path.h"
#include "sandboxd/monitor/call.h"

/* The monitor's `name_start`, for a task that is alone. */
long last_directory_name(const struct call *call, int directory, char *name);

/* The monitor's `name_parent`. */
long last_parent_name(struct path *path, size_t spelled_length, int pin);

/* Called before each clone. */
void last_directory_note_clone(uint64_t flags);
