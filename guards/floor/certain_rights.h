/*
 * Which of Landlock's rights are certain at a file, or throughout a directory: every call that the right lets succeed
 * there has the verdict `allow`, whatever its other arguments are and whoever makes it.
 *
 * This follows policy/core/eval/judge.c. In doubt a right is not certain, which only sends its calls to the supervisor.
 */
#pragma once

#include "policy/core/eval/pattern.h"

/* A resolved path, which is empty for the root, and the S_IFMT bits of its file. */
struct spot {
	struct bytes path;
	uint32_t type;
};

/* Numbers of clauses, in their order. */
struct clause_list {
	uint32_t *numbers;
	size_t count;
};

struct certainty {
	unsigned certain;
	unsigned somewhere; /* not certain here, but perhaps further down */
	unsigned mostly;    /* of those: certain but for refusals of particular names further down */
};

/* The rights that the full floor grants. */
unsigned certain_rights_of(enum operation_id operation);

/* All clauses on those operations. The list is the caller's to free(); its `numbers` is NULL if there is no memory. */
struct clause_list clauses_on_files(const struct policy_image *policy);
/* Those of them that can match at the spot or below it, as a new list. */
struct clause_list clauses_reaching(const struct policy_image *policy, struct clause_list clauses, struct spot spot);

/* Only the rights in `asked` are answered. */
struct certainty certainty_at(const struct policy_image *policy, struct clause_list clauses, struct spot spot,
                              unsigned asked);
