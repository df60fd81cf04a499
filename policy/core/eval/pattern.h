/* Matches path patterns, in time linear in the subject whatever the wildcards. */
#pragma once

#include "policy/core/eval/image.h"

struct bytes {
	const char *start; /* NULL if there is no such thing */
	size_t length;
};

/* The path without its last component and the slash before it, so the root directory comes out empty. */
static inline struct bytes parent_directory(struct bytes path)
{
	while (path.length && path.start[--path.length] != '/')
		continue;
	return path;
}

bool pattern_matches(const struct policy_image *image, const struct pattern *pattern, struct bytes subject);
/* For a subject that is known to start with the literal. */
bool pattern_tail_matches(const struct policy_image *image, const struct pattern *pattern, struct bytes subject);

/* A pattern's tail is run as a nondeterministic automaton. Bit N is set if a match may stand before step N. */
struct states {
	uint64_t words[(TAIL_LIMIT + 64) / 64];
};

/*
 * What is left of a pattern once a directory's name has been matched. It says which names below that directory match.
 */
struct residue {
	bool some, all;  /* of them match */
	uint32_t unread; /* bytes of the literal */
	struct states states;
};

/* The directory's name has no final slash, so the root's is empty. */
struct residue pattern_below(const struct policy_image *image, const struct pattern *pattern, struct bytes directory);
/* Whether what matches below one directory surely matches below the other. */
bool residue_within(const struct residue *inner, const struct residue *outer);

static inline struct bytes directory_name(const struct path *path)
{
	return (struct bytes){path->resolved, path->length == 1 ? 0 : path->length};
}
