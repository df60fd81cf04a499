/*
 * The other paths at which a file appears, because its file system is mounted more than once. A Landlock grant is bound
 * to the inode, and so holds at each of them.
 */
#pragma once

#include "policy/core/eval/pattern.h"

struct mount {
	uint64_t id;
	unsigned major, minor;
	char *root, *point; /* the directory of the file system that is shown, and where; empty for "/" */
};

struct mounts {
	struct mount *list;
	size_t count;
};

/* Those of this process. 0 or a negative errno. */
MUST_CHECK int mounts_read(struct mounts *mounts);
void mounts_free(struct mounts *mounts);

/*
 * For the file at `path`, which lies in the mount `id`: writes its next other path, and returns that, or one with a
 * NULL start at the end. `cursor` starts at 0.
 */
struct bytes next_alias(const struct mounts *mounts, uint64_t id, struct bytes path, size_t *cursor,
                        char alias[PATH_MAX]);
