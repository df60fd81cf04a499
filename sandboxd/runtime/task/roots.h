/*
 * The root directories of the program's threads, and whether other tasks share a thread's working directory.
 *
 * A root belongs to a thread, not to an address space: a vfork child or a thread may chroot alone. So the runtime keeps
 * the name of every directory that has been made a root, and each thread looks up its root by inode.
 */
#pragma once

#include "base/common.h"

/* Notes the name of a directory that is about to become a root. 0 or a negative errno. */
MUST_CHECK int root_remember(int pin, const char *name, size_t length);
/* The name of the running thread's root under the root at launch, and its length: 0 until a chroot. */
size_t root_name(const char **name);

/* Whether no other task can change this one's working directory or descriptors. */
bool task_is_alone(void);
/* Called before each clone, to note whether the child shares what task_is_alone() asks about. */
void task_note_clone(uint64_t flags);

/*
 * The state to hand on through an exec, of at most PATH_MAX bytes, and the function that takes it in the new runtime.
 */
size_t roots_state(const void **state);
void roots_start(const void *state, size_t size);
