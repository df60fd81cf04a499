/*
 * A walk along a path, private to the resolver.
 *
 * Each step opens the next component from the directory reached so far, without following it, and appends it to the
 * resolved name. So the name and the descriptor agree, even if another thread swaps a component for a link meanwhile.
 */
#pragma once

#include "policy/core/paths/pin.h"

#include <fcntl.h>
#include <linux/openat2.h>

/* A value of `at` for the judge's root. It saves opening the root, since the next step can start with a slash. */
#define WALK_AT_ROOT AT_FDCWD

struct walk {
	const struct task *task;
	struct path *path; /* `resolved` names `at`; during the walk the top directory's name is empty */
	struct pin *pin;
	const struct pin *held;
	enum reach reach;

	int at;        /* a descriptor of what has been reached so far */
	uint32_t type; /* of `at` */
	int top;       /* where a walk under RESOLVE_BENEATH or RESOLVE_IN_ROOT began, or -1 */
	size_t top_length;
	unsigned links;  /* that have been followed */
	bool may_leap;   /* the next step may try to open several components at once */
	bool knows_root; /* the kernel's walk would have looked its root up by now */
	bool nameless;   /* the name was lost, so nothing can be judged */

	char *rest; /* what is left to walk. It ends where `text` ends, and a link's body goes in front of it. */
	char scratch[PATH_MAX];
	char text[2 * PATH_MAX];
};

/* The component at the start of `rest`. */
struct component {
	size_t length;
	bool last;
	bool slash;
};

static inline struct component component_at(const char *text)
{
	const char *end = text;

	while (*end && *end != '/')
		end++;
	struct component component = {.length = end - text, .slash = *end == '/'};
	while (*end == '/')
		end++;
	component.last = !*end;
	return component;
}

/* 1 for ".", 2 for "..", or else 0. */
static inline size_t dots(const char *text, size_t length)
{
	return length && length <= 2 && text[0] == '.' && text[length - 1] == '.' ? length : 0;
}

static inline void drop_last_name(struct path *path)
{
	while (path->length && path->resolved[--path->length] != '/')
		;
}

static inline bool walk_is_scoped(const struct walk *walk)
{
	return walk->path->resolve & (RESOLVE_BENEATH | RESOLVE_IN_ROOT);
}

/* path_pin() for a path that has text, into an empty pin. */
MUST_CHECK int walk_path(struct path *path, enum reach reach, struct pin *pin, const struct pin *held);

/* Opens the next `length` bytes of the path from where the walk stands. */
int walk_open(struct walk *walk, size_t length, int flags, uint64_t resolve);
/* Moves those bytes from the path to the name. */
MUST_CHECK int walk_consume(struct walk *walk, size_t length);
/* Makes the walk stand at this descriptor, which it then owns. */
void walk_move(struct walk *walk, int fd, uint32_t type);
/* Makes the name in `scratch` the resolved one. `length` is name_of()'s result, and may be its failure. */
MUST_CHECK int walk_rename(struct walk *walk, long length);
MUST_CHECK int walk_to_root(struct walk *walk);
/* Turns WALK_AT_ROOT into a descriptor. */
MUST_CHECK int walk_open_root(struct walk *walk);

/* Goes on by one component, or by several that hold no link. */
MUST_CHECK int walk_step(struct walk *walk);
/*
 * Ends the walk in the directory that holds the last component. `type` is that component's, or negative if it is
 * missing.
 */
MUST_CHECK int walk_stop(struct walk *walk, struct component last, int type);

/* Whether a link in /proc is to a descriptor that the program does not have: the runtime's, or a pin. */
bool walk_hides(struct walk *walk, struct component component);

/* Deals with a component that is a symbolic link, and takes over its descriptor. */
MUST_CHECK int walk_link(struct walk *walk, struct component component, int link);
