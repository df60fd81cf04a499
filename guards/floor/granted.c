/* What the ruleset has granted so far, by path. */
#include "guards/floor/ruleset.h"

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
	struct granted **found = tfind(&(struct granted){.path = path}, &landlock->folders, compare);

	return found ? *found : NULL;
}

void granted_remember(struct landlock *landlock, struct granted news)
{
	struct granted *known = granted_find(landlock, news.path);

	if (known) {
		known->rights |= news.rights;
		return;
	}
	known = malloc(sizeof *known);
	if (known)
		*known = news;
	if (!known || !tsearch(known, &landlock->folders, compare)) {
		free(known);
		landlock->error = -ENOMEM;
	}
}

void granted_free(struct landlock *landlock)
{
	tdestroy(landlock->folders, free);
}

struct bytes path_above(struct bytes path)
{
	const char *slash = memrchr(path.start, '/', path.length);

	return (struct bytes){path.start, slash ? (size_t)(slash - path.start) : 0};
}

unsigned folders_rights_at(const struct landlock *landlock, const char *start, size_t length)
{
	unsigned rights = 0;

	for (struct bytes path = {start, length};; path = path_above(path)) {
		const struct granted *granted = granted_find(landlock, path);

		rights |= granted ? granted->rights : 0;
		if (!path.length)
			return rights;
	}
}
