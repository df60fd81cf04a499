/*
 * A seccomp profile in the format of Docker and the OCI, read into the rules that runc would give to libseccomp for a
 * container without capabilities on this host.
 */
#pragma once

#include "policy/core/tables/calls.h"
#include "policy/tools/syntax/source.h"

/* From the strictest. */
enum profile_action_kind {
	PROFILE_KILL_PROCESS,
	PROFILE_KILL,
	PROFILE_KILL_THREAD,
	PROFILE_TRAP,
	PROFILE_ERRNO,
	PROFILE_TRACE,
	PROFILE_NOTIFY,
	PROFILE_LOG,
	PROFILE_ALLOW,
};

struct profile_action {
	enum profile_action_kind kind;
	unsigned error; /* 0 unless the kind is PROFILE_ERRNO */
};

enum comparison_kind {
	COMPARE_EQ,
	COMPARE_NE,
	COMPARE_MASKED_EQ,
	COMPARE_LE,
	COMPARE_LT,
	COMPARE_GT,
	COMPARE_GE,
};

struct comparison {
	enum comparison_kind kind;
	unsigned argument;
	uint64_t value, mask; /* the mask is for COMPARE_MASKED_EQ */
};

struct profile_rule {
	uint32_t entry; /* its index in "syscalls" */
	struct profile_action action;
	const uint16_t *calls; /* ending with CALL_UNKNOWN */
	unsigned comparison_count;
	struct comparison comparisons[CALL_ARGUMENTS]; /* all must hold; in the order of their arguments */
};

struct profile {
	struct profile_action otherwise;
	struct vector rules;     /* of struct profile_rule. The first that matches a call decides it */
	struct vector omissions; /* of strings: what was left out, and why */
	int last_number;         /* the highest number of a call that an entry names, or 0 */
};

/* NULL after reporting errors to the workspace. */
struct profile *profile_read(struct workspace *workspace, const struct source *source);
