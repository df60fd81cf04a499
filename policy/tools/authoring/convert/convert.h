/*
 * Converts between policies and the formats of other sandboxes: OCI seccomp profiles and systemd units. Each function
 * may jump to workspace->exhausted.
 */
#pragma once

#include "policy/tools/compile/compiler.h"

/* What profiles call this CPU. */
extern const char cpu_docker_name[], cpu_seccomp_name[];

/* Whether the file is a seccomp profile in the format of Docker and the OCI. */
bool is_oci_profile(const struct source *source);
/* Writes it as .pol, with comments on what is left out. Returns false after reporting errors to the workspace. */
MUST_CHECK bool import_oci(struct workspace *workspace, const struct source *source, FILE *out);

/* (argument & mask) == value, for each argument. */
struct conjunction {
	uint64_t masks[CALL_ARGUMENTS], values[CALL_ARGUMENTS];
};

struct filter_case {
	struct conjunction when;
	struct verdict verdict;
	struct filter_case *next; /* in a filter */
};

/* The kernel takes a filter of 4,096 instructions. libseccomp spends up to six on a comparison, and one on a call. */
#define COMPARISON_LIMIT 512

/* The cases of one call. */
struct case_list {
	struct filter_case items[COMPARISON_LIMIT];
	unsigned count;
};

/* A policy as a filter on numbers and integers. It permits at least what the policy does. */
struct filter {
	struct workspace *workspace;
	const struct policy_image *image;
	bool has_arguments; /* the target format can test arguments */

	struct verdict otherwise;
	struct filter_case *cases[CALL_COUNT]; /* for calls whose verdict is not `otherwise`; overlapping cases agree */
	unsigned comparison_count;
	struct vector losses; /* of strings: what the target cannot express */
	struct trie told;     /* the losses that are listed already */
};

void filter_build(struct filter *filter);
/* Notes something that the target format cannot express. */
void filter_lose(struct filter *filter, const char *loss);
/* Notes such a loss for one rule. Rule 0, the mode, is ignored. */
void filter_lose_at(struct filter *filter, uint32_t number, const char *loss);
/* Says that the rule is widened if it permits, and dropped if it refuses. */
void filter_lose_rule(struct filter *filter, uint32_t number);

static inline bool same_action(struct verdict a, struct verdict b)
{
	return a.action == b.action && a.result == b.result;
}

bool is_always(const struct conjunction *when);
bool overlaps(const struct conjunction *a, const struct conjunction *b);
/* Whether `outer` holds wherever `inner` does. */
bool contains(const struct conjunction *outer, const struct conjunction *inner);

/* Gives the filter a call's cases, of which the first that holds decides. It may change the list. */
void filter_set_cases(struct filter *filter, enum call_id call, struct case_list *ordered);
/* Changes such a list so that runc, or systemd, can start a program under the filter. */
void permit_start(struct filter *filter, enum call_id call, struct case_list *ordered);

void export_oci(struct filter *filter, FILE *out);
void export_systemd(struct filter *filter, FILE *out);
