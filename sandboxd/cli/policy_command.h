/* What the subcommands that read a policy share: their options, compiling the policy, and their exit status. */
#pragma once

#include "policy/tools/compile/compiler.h"
#include "policy/tools/flags/flags.h"
#include "sandboxd/cli/command.h"
#include "sandboxd/cli/output.h"

enum policy_option {
	OPTION_JSON = 1,
	OPTION_EXPAND = 2,
	OPTION_TO = 4,
	OPTION_ONLY_RULE = 8,
	OPTION_FLOOR = 16,
	OPTION_FLAGS = 32,   /* --rw and its like, with which FILE may be left out */
	OPTION_POLICY = 64,  /* -p, with which FILE may be left out too */
	OPTION_CHECKS = 128, /* any number of files, --fragment and --fail-on-warning */
	OPTION_RULE = OPTION_ONLY_RULE | OPTION_FLAGS | OPTION_POLICY,
};

struct policy_command {
	struct policy_input input;
	struct flags flags;
	struct compiler *compiler;
	bool json, expand, floor, is_fragment, fails_on_warning;
	const char *to;
	const char *floor_name; /* the value of --floor, or NULL */
	const char *operand;    /* the word after FILE */
	char **more_files;      /* under OPTION_CHECKS, those after FILE; it ends with NULL */
};

/* Takes -D, -I, the `accepted` options, FILE, and one more word if `operand` names it. Returns 0 or EXIT_MISUSE. */
int policy_command_parse(struct policy_command *command, int argc, char **argv, unsigned accepted, const char *operand);
/* Compiles the policy and prints what is wrong with it. Returns whether there is an image. */
bool policy_command_compile(struct policy_command *command, unsigned options);
/* The floor that the option names, or else the compiled policy's. */
enum floor_mode policy_command_floor(const struct policy_command *command);
void policy_command_free(struct policy_command *command);

/* The exit status, which is a failure too if the output could not be written. */
int policy_command_finish(const char *name, bool succeeded);
