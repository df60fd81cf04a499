/* Between policies and what other sandboxes read. Each function may jump to workspace->exhausted. */
#pragma once

#include "policy/compile/compiler.h"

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
	struct filter_case *next;
};

/* A policy as a filter on numbers and integers. It permits at least what the policy does. */
struct filter {
	struct workspace *workspace;
	const struct policy_image *image;
	bool has_arguments; /* the target can test them */

	struct verdict otherwise;
	struct filter_case *cases[CALL_COUNT]; /* where a call's verdict is another */
	struct vector losses;                  /* of strings: what the target cannot express */
	struct trie told;
};

void filter_build(struct filter *filter);
void filter_lose(struct filter *filter, const char *loss);

void export_oci(struct filter *filter, FILE *out);
void export_systemd(struct filter *filter, FILE *out);
