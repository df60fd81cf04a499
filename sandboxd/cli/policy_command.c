/* Parses the options that the subcommands on a policy share, and compiles that policy. */
#include "sandboxd/cli/policy_command.h"

#include "policy/tools/compile/floor_names.h"

#include <getopt.h>
#include <stdlib.h>

/* The option that a command must accept to take this letter; 0 if all take it. */
static unsigned option_of(int letter)
{
	switch (letter) {
	case 'D':
	case 'I':
		return 0;
	case 'e':
		return OPTION_EXPAND;
	case 'f':
		return OPTION_FLOOR;
	case 'j':
		return OPTION_JSON;
	case 'p':
		return OPTION_POLICY;
	case 'r':
		return OPTION_RULE;
	case 't':
		return OPTION_TO;
	case 'F':
	case 'W':
		return OPTION_CHECKS;
	default:
		return OPTION_FLAGS;
	}
}

/* `name` is NULL for a bare --floor. */
static bool take_floor(struct policy_command *command, const char *name)
{
	command->floor = true;
	command->floor_name = name;
	return !name || floor_named(name) >= 0;
}

static int take_operands(struct policy_command *command, char **argv, int count, unsigned accepted, const char *operand)
{
	struct policy_input *input = &command->input;
	struct flags *flags = &command->flags;
	char **operands = argv + optind;
	int wanted = operand ? 2 : 1;
	bool may_lack_file = flags->count || (accepted & OPTION_ONLY_RULE && (input->base_count || input->rule_count));
	bool has_file = !may_lack_file || count >= wanted;

	wanted -= !has_file;
	if (count < wanted)
		return command_misused(argv[0], "%s is missing", has_file && !count ? "FILE" : operand);
	if (count > wanted && !(accepted & OPTION_CHECKS))
		return command_misused(argv[0], "unexpected '%s'", operands[wanted]);
	input->file = has_file                                           ? operands[0]
	              : input->base_count && accepted & OPTION_ONLY_RULE ? input->bases[--input->base_count]
	                                                                 : NULL;
	command->operand = operands[has_file];
	command->more_files = operands + wanted;
	if (!flags->count)
		return 0;

	char name[32];

	snprintf(name, sizeof name, "detox %s", argv[0]);
	return flags_write_policy(flags, name) ? 0 : EXIT_MISUSE;
}

static void add_word(const char *const *list, size_t *count)
{
	((const char **)list)[(*count)++] = optarg;
}

static void take_option(struct policy_command *command, int letter)
{
	struct policy_input *input = &command->input;

	if (letter == 'D')
		add_word(input->definitions, &input->definition_count);
	if (letter == 'I')
		add_word(input->include_directories, &input->include_directory_count);
	if (letter == 'p')
		add_word(input->bases, &input->base_count);
	if (letter == 'r')
		add_word(input->rules, &input->rule_count);
	if (letter >= FLAG_RO)
		command->flags.list[command->flags.count++] = (struct flag){letter, optarg};
	if (letter == 't')
		command->to = optarg;
	command->json |= letter == 'j';
	command->expand |= letter == 'e';
	command->is_fragment |= letter == 'F';
	command->fails_on_warning |= letter == 'W';
}

int policy_command_parse(struct policy_command *command, int argc, char **argv, unsigned accepted, const char *operand)
{
	static const struct option options[] = {
	        {"json", no_argument, NULL, 'j'},
	        {"expand", no_argument, NULL, 'e'},
	        {"floor", optional_argument, NULL, 'f'},
	        {"to", required_argument, NULL, 't'},
	        {"rule", required_argument, NULL, 'r'},
	        {"policy", required_argument, NULL, 'p'},
	        {"fragment", no_argument, NULL, 'F'},
	        {"fail-on-warning", no_argument, NULL, 'W'},
	        FLAG_OPTIONS,
	        /* Abbreviations that a release accepted, and that would otherwise be ambiguous. */
	        {"e", no_argument, NULL, 'e'},
	        {"f", optional_argument, NULL, 'f'},
	        {"p", required_argument, NULL, FLAG_PROFILE},
	        {"r", required_argument, NULL, 'r'},
	        {0},
	};
	struct policy_input *input = &command->input;

	command->flags.input = input;
	input->rules = calloc(argc, sizeof(char *));
	input->definitions = calloc(argc, sizeof(char *));
	input->bases = calloc(argc, sizeof(char *));
	input->include_directories = calloc(argc, sizeof(char *));
	command->flags.list = calloc(argc, sizeof *command->flags.list);
	if (!input->rules || !input->definitions || !input->bases || !input->include_directories ||
	    !command->flags.list)
		return command_misused(argv[0], "out of memory");
	for (int letter; (letter = getopt_long(argc, argv, ":D:I:p:r:", options, NULL)) != -1;) {
		if (letter == ':')
			return command_misused(argv[0], "%s needs a value", argv[optind - 1]);
		if (letter == '?' || option_of(letter) & ~accepted)
			return command_misused(argv[0], "unknown option %s",
			                       argv[optind - 1 - (optarg == argv[optind - 1])]);
		if (letter == 'D' && (*optarg == '=' || !strchr(optarg, '=')))
			return command_misused(argv[0], "-D takes NAME=VALUE");
		if (letter == 'f' && !take_floor(command, optarg))
			return command_misused(argv[0], "--floor takes full, on, strict or off, not '%s'", optarg);
		take_option(command, letter);
	}
	return take_operands(command, argv, argc - optind, accepted, operand);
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
	free((void *)command->input.bases);
	free((void *)command->input.include_directories);
	free((void *)command->input.definitions);
}

int policy_command_finish(const char *name, bool succeeded)
{
	if (fflush(stdout) == 0 && !ferror(stdout))
		return succeeded ? 0 : EXIT_FINDINGS;
	fprintf(stderr, "detox %s: cannot write the output: %m\n", name);
	return EXIT_FINDINGS;
}
