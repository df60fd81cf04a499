/* The rights that the ruleset has so far, by path, so that no rule is added that an earlier one makes needless. */
#include "guards/floor/landlock_state.h"
#include "policy/core/eval/pattern.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

static int compare(const void *left, const void *right)
{
	const struct bytes *a = &((const struct granted *)left)->path, *b = &((const struct granted *)right)->path;

	return a->length != b->length ? (a->length < b->length ? -1 : 1) : memcmp(a->start, b->start, a->length);
}

struct granted *granted_find(const struct landlock *landlock, struct bytes path)
{
	struct granted **found = tfind(&(struct granted){.path = path}, &landlock->granted, compare);

	return found ? *found : NULL;
}

void granted_remember(struct landlock *landlock, struct granted added)
{
	struct granted *known = granted_find(landlock, added.path);

	if (known) {
		known->rights |= added.rights;
		return;
	}
	known = malloc(sizeof *known);
	if (known)
		*known = added;
	if (!known || !tsearch(known, &landlock->granted, compare)) {
		free(known);
		landlock->error = -ENOMEM;
	}
}

void granted_free(struct landlock *landlock)
{
	tdestroy(landlock->granted, free);
}

unsigned granted_rights_at(const struct landlock *landlock, const char *start, size_t length)
{
	unsigned rights = 0;

	for (struct bytes path = {start, length};; path = parent_directory(path)) {
		const struct granted *granted = granted_find(landlock, path);

		rights |= granted ? granted->rights : 0;
		if (!path.length)
			return rights;
	}
}
