/* Compiles a policy into its image in one call, for the launcher. */
#pragma once

#include "policy/core/eval/eval.h"

/* The .pol text that --rw and its like stand for. The rules of --rule are tried between its two parts. */
struct flags_text {
	char *head, *tail;
};

/* Where a policy comes from: the options of the command line. */
struct policy_input {
	const char *file;         /* or NULL: the rules alone, as a blacklist */
	const char *const *bases; /* further policies that judge each call; no other option adds rules to them */
	size_t base_count;
	const char *const *include_directories; /* -I */
	size_t include_directory_count;
	const struct flags_text *flags; /* or NULL */
	const char *const *rules;       /* --rule */
	size_t rule_count;
	const char *const *definitions; /* -D NAME=VALUE */
	size_t definition_count;
	const char *program;      /* PROGRAM's resolved path, for the base's library directories; or NULL */
	const char *private_name; /* tells this run's private folders from others; NULL if nothing is run */
	bool hides_warnings;      /* from policy_load(), as they have been printed for another program */
};

/*
 * Prints every error to stderr and returns NULL, or returns an image of *size bytes to free(). It also prints the
 * warnings that a refusal does not protect what it names.
 */
struct policy_image *policy_load(const struct policy_input *input, size_t *size);
