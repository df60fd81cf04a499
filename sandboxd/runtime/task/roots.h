/*
 * The root and working directories of the program's threads.
 *
 * A root belongs to a thread, not to memory: a vfork child or a thread may chroot alone. So what is kept is the name of
 * every directory that has been made a root, and each thread looks its own up.
 */
#pragma once

#include "base/common.h"

/* Notes the name of a directory that is about to become a root. 0 or a negative errno. */
MUST_CHECK int root_remember(int pin, const char *name, size_t length);
/* The name of the running thread's root under the root at launch, and its length: 0 until a chroot. */
size_t root_name(const char **name);

/* Whether no other task can change this one's working directory or descriptors. */
bool task_is_alone(void);
/* Before each clone. */
void task_note_clone(uint64_t flags);

/* What must survive an exec. It is at most PATH_MAX bytes. */
size_t roots_state(const void **state);
void roots_start(const void *state, size_t size);
