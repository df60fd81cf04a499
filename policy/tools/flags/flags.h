/*
 * The options --ro, --rw, --deny, --net, --listen, --env and --profile. They are only a way to write a policy: this
 * folder turns them into .pol text, which is compiled like any other.
 */
#pragma once

#include "policy/tools/compile/load.h"

#include <stdio.h>

/* These are also what getopt_long() returns, so they lie above every command's own options. */
enum flag_kind {
	FLAG_RO = 512,
	FLAG_RW,
	FLAG_DENY,
	FLAG_NET,
	FLAG_LISTEN,
	FLAG_ENV,
	FLAG_PROFILE,
};

/* Rows for a table of getopt_long(). */
#define FLAG_OPTIONS                                                                                                   \
	{"ro", required_argument, NULL, FLAG_RO}, {"rw", required_argument, NULL, FLAG_RW},                            \
	        {"deny", required_argument, NULL, FLAG_DENY}, {"net", required_argument, NULL, FLAG_NET},              \
	        {"listen", required_argument, NULL, FLAG_LISTEN}, {"env", required_argument, NULL, FLAG_ENV},          \
	{                                                                                                              \
		"profile", required_argument, NULL, FLAG_PROFILE                                                       \
	}

struct flag {
	enum flag_kind kind;
	const char *value;
};

struct flags {
	struct flag *list; /* in the order of the command line */
	size_t count;
	struct policy_input *input; /* the other options on the policy */
	const char *floor;          /* the floor to state in the place of `full`, or NULL */
	const char *name;           /* PROGRAM as it was written, or NULL */
	const char *program;        /* the file that PATH gives for it, or NULL */
	struct flags_text text;
};

/* Whether the flags start from the standard sandbox. */
bool flags_are_standard(const struct flags *flags);

/* Writes `text`, and gives it to the input. False after printing, behind `command`, what is wrong with a flag. */
MUST_CHECK bool flags_write_policy(struct flags *flags, const char *command);
void flags_free(struct flags *flags);

/* For --profile list. */
void print_profiles(FILE *out);

/* Prints the text as a .pol string in which no character is special. `suffix` goes inside the quotes as it is. */
void print_quoted(FILE *out, const char *text, const char *suffix);
