/* detox convert: writes a policy in the other syntax. Includes and variables stay as they are; comments are dropped. */
#include "policy/syntax/print.h"
#include "sandboxd/cli/policy_command.h"

static void print_as_pol(struct text *text, const void *statements)
{
	print_pol(text, statements);
}

static void print_as_yaml(struct text *text, const void *statements)
{
	print_yaml(text, statements);
}

static int convert(int argc, char **argv)
{
	CLEANUP(policy_command_free) struct policy_command self = {0};
	int misuse = policy_command_parse(&self, argc, argv, OPTION_TO, NULL);

	if (misuse)
		return misuse;
	bool to_yaml = self.to && strcmp(self.to, "yaml") == 0;
	if (!to_yaml && (!self.to || strcmp(self.to, "pol") != 0))
		return command_misused(argv[0], "say --to pol or --to yaml");
	if (!policy_command_compile(&self, COMPILE_FOR_SYNTAX))
		return EXIT_FINDINGS;
	print_whole(to_yaml ? print_as_yaml : print_as_pol, self.compiler->statements, false);
	return policy_command_finish(argv[0], true);
}

COMMAND("convert", "--to pol|yaml FILE [-D NAME=VALUE]...", "Print a policy in the other syntax", convert);
