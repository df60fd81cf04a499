/*
 * The Landlock ruleset of the full floor. It grants a right only where that is certain. Round a refusal inside a
 * permitted tree it grants the existing siblings on the way down, and not the directories on the way.
 */
#pragma once

#include "guards/floor/floor.h"

#include <sys/types.h>

/* A grant stays with its inode. This is a granted file, or a directory with grants at or below it. */
struct granted_inode {
	dev_t device;
	ino_t inode;
	unsigned rights;
	unsigned layer; /* whose ruleset has the grant; only the supervisor sets it */
};

struct full_ruleset {
	int ruleset; /* -1 if there is nothing to enforce, or no Landlock to do it */
	int error;   /* a negative errno, or 0 */
	size_t grant_count;
	struct granted_inode *inodes;
	size_t inode_count;
};

/* For one layer of the floor's policy. Nested, the layers' rulesets grant what is certain under them all. */
struct full_ruleset full_ruleset_create(struct floor *floor, const struct policy_image *layer);
void full_ruleset_free(struct full_ruleset *ruleset);
