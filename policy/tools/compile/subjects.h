/* Looks up a rule's subjects, the names that it starts with: calls, systemd's groups, and the @path groups. */
#pragma once

#include "policy/tools/compile/compiler.h"
#include "policy/tools/syntax/signature.h"

struct operations {
	bool has[OP_COUNT];
	bool has_open_tree; /* a spelling of mount, which @file-system lists without the others */
};

/* The kinds of access that a @path group names; 0 for any other name. */
unsigned path_group_access(const char *name);

/* Its `name` is NULL after an error. */
struct signature find_call(struct compiler *compiler, const struct term *term);

/* Adds what a bare name stands for. */
void add_operations(struct compiler *compiler, const struct term *term, struct operations *operations);
