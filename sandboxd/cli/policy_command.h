/* What the subcommands that read a policy share: their options, compiling the policy, and their exit status. */
#pragma once

#include "policy/tools/compile/compiler.h"
#include "sandboxd/cli/command.h"

enum policy_option {
	OPTION_JSON = 1,
	OPTION_EXPAND = 2,
	OPTION_TO = 4,
	OPTION_RULE = 8,
	OPTION_FLOOR = 16,
};

struct policy_command {
	struct policy_input input;
	struct compiler *compiler;
	bool json, expand;
	const char *to;
	const char *floor;   /* "on" for a bare --floor, or NULL */
	const char *operand; /* the word after FILE */
};

/* Takes -D, the `accepted` options, FILE, and one more word if `operand` names it. Returns 0 or EXIT_MISUSE. */
int policy_command_parse(struct policy_command *command, int argc, char **argv, unsigned accepted, const char *operand);
/* Compiles the policy and prints what is wrong with it. Returns whether there is an image. */
bool policy_command_compile(struct policy_command *command, unsigned options);
void policy_command_free(struct policy_command *command);

/* Writes to stdout what `print` makes of the item, however long that is. */
typedef void printer(struct text *text, const void *item);
void print_whole(printer *print, const void *item, bool as_json);
void print_json_string(const char *string);

/* "errno(EPERM)" */
void print_action(struct text *text, struct verdict verdict);

/* The exit status, which is a failure too if the output could not be written. */
int policy_command_finish(const char *name, bool succeeded);

/* A verdict in words. */
struct explanation {
	char action[256];
	char rule[PATH_MAX + 16];
	char reason[PATH_MAX + 512];
};

void explain_verdict(struct explanation *words, const struct policy_image *image, struct verdict verdict);
/* As members of a JSON object. */
void print_explanation_members(const struct explanation *words);
