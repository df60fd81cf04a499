/* Parses the options that the subcommands on a policy share, and compiles that policy. */
#include "sandboxd/cli/policy_command.h"

#include "policy/describe/families.h"
#include "policy/describe/verdict.h"

#include <getopt.h>
#include <stdlib.h>

static unsigned option_of(int letter)
{
	if (letter == 'f')
		return OPTION_FLOOR;
	return letter == 'j' ? OPTION_JSON : letter == 'e' ? OPTION_EXPAND : letter == 't' ? OPTION_TO : OPTION_RULE;
}

static const char *floor_named(const char *option)
{
	const char *equals = strchr(option, '=');

	return equals ? equals + 1 : "on";
}

int policy_command_parse(struct policy_command *command, int argc, char **argv, unsigned accepted, const char *operand)
{
	static const struct option options[] = {
	        {"json", no_argument, NULL, 'j'},        {"expand", no_argument, NULL, 'e'},
	        {"floor", optional_argument, NULL, 'f'}, {"to", required_argument, NULL, 't'},
	        {"rule", required_argument, NULL, 'r'},  {0}};
	struct policy_input *input = &command->input;
	const char **rules = calloc(argc, sizeof *rules), **definitions = calloc(argc, sizeof *definitions);

	input->rules = rules;
	input->definitions = definitions;
	if (!rules || !definitions)
		return command_misused(argv[0], "out of memory");
	for (int letter; (letter = getopt_long(argc, argv, ":D:r:", options, NULL)) != -1;) {
		if (letter == ':')
			return command_misused(argv[0], "%s needs a value", argv[optind - 1]);
		if (letter == '?' || (letter != 'D' && !(accepted & option_of(letter))))
			return command_misused(argv[0], "unknown option %s",
			                       argv[optind - 1 - (optarg == argv[optind - 1])]);
		if (letter == 'D' && (*optarg == '=' || !strchr(optarg, '=')))
			return command_misused(argv[0], "-D takes NAME=VALUE");
		if (letter == 'D')
			definitions[input->definition_count++] = optarg;
		if (letter == 'r')
			rules[input->rule_count++] = optarg;
		if (letter == 't')
			command->to = optarg;
		if (letter == 'f')
			command->floor = floor_named(argv[optind - 1]);
		command->json |= letter == 'j';
		command->expand |= letter == 'e';
	}

	int wanted = operand ? 2 : 1;
	if (argc - optind < wanted)
		return command_misused(argv[0], "%s is missing", optind == argc ? "FILE" : operand);
	if (argc - optind > wanted)
		return command_misused(argv[0], "unexpected '%s'", argv[optind + wanted]);
	input->file = argv[optind];
	command->operand = argv[optind + 1];
	return 0;
}

bool policy_command_compile(struct policy_command *command, unsigned options)
{
	command->compiler = compile(&command->input, options);
	if (command->compiler)
		diagnostics_print(&command->compiler->workspace, stderr);
	return command->compiler && command->compiler->image;
}

void policy_command_free(struct policy_command *command)
{
	compiler_free(&command->compiler);
	free((void *)command->input.rules);
	free((void *)command->input.definitions);
}

/* The length of a well-formed UTF-8 sequence of several bytes, or 0. */
static size_t sequence_length(const uint8_t *at)
{
	size_t length = at[0] >= 0xf5 ? 0 : at[0] >= 0xf0 ? 4 : at[0] >= 0xe0 ? 3 : at[0] >= 0xc2 ? 2 : 0;
	uint8_t low = at[0] == 0xe0 ? 0xa0 : at[0] == 0xf0 ? 0x90 : 0x80;
	uint8_t high = at[0] == 0xed ? 0x9f : at[0] == 0xf4 ? 0x8f : 0xbf;

	for (size_t i = 1; i < length; i++, low = 0x80, high = 0xbf)
		if (at[i] < low || at[i] > high)
			return 0;
	return length;
}

void print_json_string(const char *string)
{
	putchar('"');
	for (const uint8_t *at = (const uint8_t *)string; *at; at += larger(sequence_length(at), 1))
		if (sequence_length(at))
			fwrite(at, 1, sequence_length(at), stdout);
		else if (*at < ' ' || *at > '~')
			printf("\\u%04x", *at);
		else
			printf(*at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
	putchar('"');
}

void print_whole(printer *print, const void *item, bool as_json)
{
	for (size_t size = 4096;; size *= 4) {
		char *buffer = malloc(size);

		if (!buffer) {
			fputs("detox: out of memory\n", stderr);
			exit(EXIT_FINDINGS);
		}
		struct text text = text_over(buffer, size);
		print(&text, item);
		if (!text.cut && as_json)
			print_json_string(buffer);
		else if (!text.cut)
			fputs(buffer, stdout);
		free(buffer);
		if (!text.cut)
			return;
	}
}

void print_action(struct text *text, struct verdict verdict)
{
	if (verdict.action == ACTION_ERRNO) {
		text_string(text, "errno(");
		family_print(text, FAMILY_ERRNO, -verdict.result);
		text_char(text, ')');
	} else if (verdict.action == ACTION_RETURN) {
		text_format(text, "return(%ld)", verdict.result);
	} else {
		text_string(text, verdict.action == ACTION_ALLOW ? "allow"
		                  : verdict.action == ACTION_LOG ? "log"
		                                                 : "deny");
	}
}

int policy_command_finish(const char *name, bool succeeded)
{
	if (fflush(stdout) == 0 && !ferror(stdout))
		return succeeded ? 0 : EXIT_FINDINGS;
	fprintf(stderr, "detox %s: cannot write the output: %m\n", name);
	return EXIT_FINDINGS;
}

void explain_verdict(struct explanation *words, const struct policy_image *image, struct verdict verdict)
{
	struct text action = TEXT_OVER(words->action), rule = TEXT_OVER(words->rule), reason = TEXT_OVER(words->reason);

	if (verdict.action == ACTION_HANDLER)
		text_string(&action, policy_handler_text(image, verdict));
	else
		print_action(&action, verdict);
	policy_print_rule(&rule, image, verdict);
	policy_print_reason(&reason, image, verdict);
}

void print_explanation_members(const struct explanation *words)
{
	fputs("\"action\": ", stdout);
	print_json_string(words->action);
	fputs(", \"rule\": ", stdout);
	print_json_string(words->rule);
	fputs(", \"reason\": ", stdout);
	print_json_string(words->reason);
}
