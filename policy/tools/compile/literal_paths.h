/*
 * Resolves the literal start of a path pattern, once, at launch. A directory that patterns share is resolved only once.
 */
#pragma once

#include "policy/core/eval/pattern.h"
#include "policy/tools/compile/compiler.h"

/* Paths are absolute here and have no final slash, so the root's is empty. */
struct path_names {
	struct bytes entry;  /* with its directory resolved: where a final symbolic link itself lies */
	struct bytes target; /* with a final symbolic link resolved too */
};

/* With `leads`, each symbolic link on the way is marked in the index as leading to a permitted path. */
struct path_names resolve_literal(struct compiler *compiler, struct bytes path, bool is_directory, bool leads);

/* Closes the descriptor that resolve_literal() may have kept for the next lookup. */
void close_busy_directory(struct compiler *compiler);

/* Whether resolving a pattern has shown that there is nothing at this resolved path. Makes no system call. */
bool directory_was_missing(struct compiler *compiler, struct bytes path);

/* Marks a directory or a symbolic link, and the directories above it, as leading to a permitted path. */
void mark_leading(struct compiler *compiler, struct bytes path);

struct bytes join_path(struct compiler *compiler, struct bytes directory, struct bytes name);

static inline bool bytes_equal(struct bytes a, struct bytes b)
{
	return a.length == b.length && memcmp(a.start, b.start, a.length) == 0;
}

#define BYTES(literal) ((struct bytes){literal, sizeof(literal) - 1})
