/* The state of the marks while they are worked out, and the functions that share it. Private to the marks. */
#pragma once

#include "guards/floor/clause_keys.h"
#include "guards/floor/landlock_state.h"
#include "guards/floor/marks.h"

#define REMEDY_OVERLAP "narrow that rule, or put this one before it"

/* The operation, of one system call, whose clauses are being marked. */
struct survey {
	struct floor *floor;
	const struct landlock *landlock;
	struct mark *marks;
	struct visible_call visible;
	enum operation_id operation;
	bool is_disguised;  /* seccomp cannot tell it from the call's first operation */
	struct mark unsure; /* if it has a `why`: the kernel may pass what a refusing clause decides */

	/* The clauses so far that permit for some callers only. The supervisor lets them hold for all. */
	const struct clause *for_callers[16];
	size_t for_caller_count; /* it goes on counting when the list is full */
};

static inline struct mark mark_of(enum hold hold, const char *why)
{
	return (struct mark){.hold = hold, .why = why};
}

static inline struct mark mark_caused_by(struct mark mark, uint32_t rule)
{
	mark.has_cause = true;
	mark.cause = rule;
	return mark;
}

static inline struct mark mark_with_remedy(struct mark mark, const char *remedy)
{
	mark.remedy = remedy;
	return mark;
}

/* mark_causes.c: each gives the mark its cause, if it finds one. */
/* The rule, or else the mode, for whose sake Landlock does not restrict one of the rights. */
struct mark blame_unbounded(const struct landlock *landlock, struct mark mark, unsigned rights);
/* The rule for which Landlock grants one of the rights at the path. */
struct mark blame_grant(const struct landlock *landlock, struct mark mark, struct bytes path, unsigned rights);

/* address_marks.c */
struct mark mark_address(const struct survey *survey, const struct clause *clause);

/* full_marks.c */
/* Whether the supervisor, or Landlock where it is certain, decides the calls that the clause matches. */
bool is_supervised(const struct survey *survey, const struct clause *clause);
struct mark mark_supervised(struct survey *survey, const struct clause *clause);
/* For a clause on a path, of a call that is not delegated. */
struct mark mark_unsupervised_path(const struct survey *survey, const struct clause *clause);
