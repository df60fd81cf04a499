/* The names that a rule starts with: calls, systemd's groups, and @path-read and its kin. */
#pragma once

#include "policy/tools/compile/compiler.h"
#include "policy/tools/syntax/signature.h"

struct operations {
	bool has[OP_COUNT];
	bool has_open_tree; /* a spelling of mount, which @file-system lists without the others */
};

/* The kinds of access that @path-read or one of its kin names; 0 for any other name. */
unsigned path_group_access(const char *name);

/* Its `name` is NULL after an error. */
struct signature find_call(struct compiler *compiler, const struct term *term);

/* Adds what a bare name stands for. */
void add_operations(struct compiler *compiler, const struct term *term, struct operations *operations);
