/* What the files of this folder share while they write a policy. */
#pragma once

#include "policy/tools/flags/flags.h"
#include "policy/tools/syntax/workspace.h"

#include <string.h>

/* Where two grants name one path, the later kind wins. */
enum grant_kind {
	GRANT_READ,
	GRANT_GIT, /* what git runs or obeys: it stays read-only */
	GRANT_WRITE,
	GRANT_GIT_LINK, /* a .git that is a symbolic link: it cannot be replaced */
};

struct grant {
	enum grant_kind kind;
	const char *path; /* resolved */
};

struct writer {
	struct workspace workspace; /* holds every string and vector. A bad flag also leaves by its jump */
	const struct flags *flags;
	FILE *out;
	const char *error;
	const char *heading;  /* the comment that the last lines stand under */
	const char *home;     /* the user's, resolved; or NULL */
	struct vector grants; /* of struct grant */

	const struct vector *sockets; /* the names of the unix sockets that are in use, or NULL */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `each` is the name that it declares */
#define FOR_EACH_FLAG(each, writer, wanted)                                                                            \
	for (const struct flag *each = (writer)->flags->list; each < (writer)->flags->list + (writer)->flags->count;   \
	     each++)                                                                                                   \
		if (each->kind == (wanted))
/* NOLINTEND(bugprone-macro-parentheses) */

/* writer.c */
_Noreturn void reject_flag(struct writer *writer, const struct flag *flag, const char *reason);
/* Starts a paragraph with this comment, unless the last one has it. */
void write_heading(struct writer *writer, const char *heading);
/* Writes the line GROUP("PATH"):ACTION. The pattern covers all below the path, unless that is known to be a file. */
void write_path_rule(struct writer *writer, const char *group, const char *path, const char *action);

struct vector *new_vector(struct writer *writer);
void add_path(struct writer *writer, struct vector *paths, const char *path);
const char *path_at(const struct vector *paths, size_t index);
/* Whether the path is the directory or lies below it. */
bool lies_within(const char *path, const char *directory);
bool lies_within_any(const char *path, const struct vector *directories);
/* `name` itself if it is absolute. */
const char *path_in(struct writer *writer, const char *directory, const char *name);
const char *directory_of(struct writer *writer, const char *path);
const char *last_name(const char *path);
bool is_listed(const char *name, const char *const *names);
/* The start of a regular file up to its first line break, or NULL. */
char *first_line(struct writer *writer, const char *path);

/* links.c */
/* Where the symbolic link points, as an absolute path that is not resolved; or NULL if it is no link. */
const char *link_target(struct writer *writer, const char *path);
/* An absolute path with its symbolic links resolved. What does not exist stays as it is written. */
const char *resolved_path(struct writer *writer, const char *path);
/* Whether the way to it leads through /proc, where resolved_path() and the kernel may go different ways. */
bool passes_proc(struct writer *writer, const char *path);
/* The first symbolic link on the way that lies in the resolved directory, or NULL. */
const char *link_passed_in(struct writer *writer, const char *path, const char *directory);
/* The targets of the symbolic links that lead out of a resolved path, and of those that lead out of the targets. */
const struct vector *targets_outside(struct writer *writer, const char *path);

/* files.c */
/* The value of a flag, joined to the working directory. */
const char *absolute_path(struct writer *writer, const struct flag *flag);
void add_grant_of(struct writer *writer, enum grant_kind kind, const char *path);
void write_denials(struct writer *writer);
void write_grants(struct writer *writer);
/* Whether --ro or --rw covers the resolved path. */
bool is_granted(const struct writer *writer, const char *path);

/* repositories.c: adds a GRANT_GIT for each such file of the repositories in a folder. */
void protect_repositories(struct writer *writer, const char *folder);

/* installation.c */
/* Whether <standard> lets the resolved path be read, as one of the system's. */
bool is_system_path(const char *path);
void write_installation(struct writer *writer);

/* network.c */
void write_network(struct writer *writer);

/* sockets.c */
/* These rules must come before those of --rw. */
void write_outside_sockets(struct writer *writer);
/* These must come after those of --ro, --rw and --net. */
void write_own_sockets(struct writer *writer);

/* profiles.c */
void write_profiles(struct writer *writer);
