/* Parses the options that the subcommands on a policy share, and compiles that policy. */
#include "sandboxd/cli/policy_command.h"

#include "policy/tools/compile/floor_names.h"

#include <getopt.h>
#include <stdlib.h>

static unsigned option_of(int letter)
{
	if (letter >= FLAG_RO)
		return OPTION_FLAGS;
	if (letter == 'f')
		return OPTION_FLOOR;
	return letter == 'j' ? OPTION_JSON : letter == 'e' ? OPTION_EXPAND : letter == 't' ? OPTION_TO : OPTION_RULE;
}

/* `name` is NULL for a bare --floor. */
static bool take_floor(struct policy_command *command, const char *name)
{
	command->floor = true;
	command->floor_name = name;
	return !name || floor_named(name) >= 0;
}

static int take_operands(struct policy_command *command, char **argv, char **operands, int count, const char *operand)
{
	struct flags *flags = &command->flags;
	int wanted = operand ? 2 : 1;
	bool has_file = !flags->count || count >= wanted;

	wanted -= !has_file;
	if (count < wanted)
		return command_misused(argv[0], "%s is missing", has_file && !count ? "FILE" : operand);
	if (count > wanted)
		return command_misused(argv[0], "unexpected '%s'", operands[wanted]);
	command->input.file = has_file ? operands[0] : NULL;
	command->operand = operands[has_file];
	if (!flags->count)
		return 0;

	char name[32];

	snprintf(name, sizeof name, "detox %s", argv[0]);
	return flags_write_policy(flags, name) ? 0 : EXIT_MISUSE;
}

int policy_command_parse(struct policy_command *command, int argc, char **argv, unsigned accepted, const char *operand)
{
	static const struct option options[] = {
	        {"json", no_argument, NULL, 'j'},
	        {"expand", no_argument, NULL, 'e'},
	        {"floor", optional_argument, NULL, 'f'},
	        {"to", required_argument, NULL, 't'},
	        {"rule", required_argument, NULL, 'r'},
	        FLAG_OPTIONS,
	        /* Abbreviations that a release accepted, and that would otherwise be ambiguous. */
	        {"e", no_argument, NULL, 'e'},
	        {"r", required_argument, NULL, 'r'},
	        {0},
	};
	struct policy_input *input = &command->input;
	const char **rules = calloc(argc, sizeof *rules), **definitions = calloc(argc, sizeof *definitions);

	command->flags.input = input;
	input->rules = rules;
	input->definitions = definitions;
	command->flags.list = calloc(argc, sizeof *command->flags.list);
	if (!rules || !definitions || !command->flags.list)
		return command_misused(argv[0], "out of memory");
	for (int letter; (letter = getopt_long(argc, argv, ":D:r:", options, NULL)) != -1;) {
		if (letter == ':')
			return command_misused(argv[0], "%s needs a value", argv[optind - 1]);
		if (letter == '?' || (letter != 'D' && option_of(letter) & ~accepted))
			return command_misused(argv[0], "unknown option %s",
			                       argv[optind - 1 - (optarg == argv[optind - 1])]);
		if (letter == 'D' && (*optarg == '=' || !strchr(optarg, '=')))
			return command_misused(argv[0], "-D takes NAME=VALUE");
		if (letter == 'D')
			definitions[input->definition_count++] = optarg;
		if (letter == 'r')
			rules[input->rule_count++] = optarg;
		if (letter >= FLAG_RO)
			command->flags.list[command->flags.count++] = (struct flag){letter, optarg};
		if (letter == 't')
			command->to = optarg;
		if (letter == 'f' && !take_floor(command, optarg))
			return command_misused(argv[0], "--floor takes full, on, strict or off, not '%s'", optarg);
		command->json |= letter == 'j';
		command->expand |= letter == 'e';
	}
	return take_operands(command, argv, argv + optind, argc - optind, operand);
}

bool policy_command_compile(struct policy_command *command, unsigned options)
{
	command->compiler = compile(&command->input, options);
	if (command->compiler)
		diagnostics_print(&command->compiler->workspace, stderr);
	return command->compiler && command->compiler->image;
}

enum floor_mode policy_command_floor(const struct policy_command *command)
{
	return command->floor_name ? floor_named(command->floor_name) : command->compiler->image->settings.floor;
}

void policy_command_free(struct policy_command *command)
{
	compiler_free(&command->compiler);
	flags_free(&command->flags);
	free((void *)command->input.rules);
	free((void *)command->input.definitions);
}

int policy_command_finish(const char *name, bool succeeded)
{
	if (fflush(stdout) == 0 && !ferror(stdout))
		return succeeded ? 0 : EXIT_FINDINGS;
	fprintf(stderr, "detox %s: cannot write the output: %m\n", name);
	return EXIT_FINDINGS;
}
