/* detox suggest: prints the rules that would allow the refused calls of a log. */
#include "policy/tools/authoring/draft.h"
#include "policy/tools/authoring/log_reader.h"
#include "policy/tools/authoring/pattern_text.h"
#include "sandboxd/cli/policy_command.h"

#include <getopt.h>

struct suggestion {
	struct policy_input input;
	const char *log;
	bool json;
	struct draft draft;
};

static int parse_options(struct suggestion *self, int argc, char **argv)
{
	static const struct option options[] = {
	        {"policy", required_argument, NULL, 'p'}, {"json", no_argument, NULL, 'j'}, {0}};
	const char **definitions = workspace_take(&self->draft.workspace, argc * sizeof *definitions);

	const char **directories = workspace_take(&self->draft.workspace, argc * sizeof *directories);

	self->input.definitions = definitions;
	self->input.include_directories = directories;
	for (int letter; (letter = getopt_long(argc, argv, ":p:D:I:", options, NULL)) != -1;) {
		if (letter == ':' || letter == '?')
			return command_misused(argv[0], letter == ':' ? "%s needs a value" : "unknown option %s",
			                       argv[optind - 1]);
		if (letter == 'p')
			self->input.file = optarg;
		if (letter == 'I')
			directories[self->input.include_directory_count++] = optarg;
		if (letter == 'D')
			definitions[self->input.definition_count++] = optarg;
		self->json |= letter == 'j';
	}
	if (argc - optind != 1)
		return command_misused(argv[0], "name one LOG");
	self->log = argv[optind];
	return 0;
}

/* The draft starts with an include of the policy, which works whatever syntax and encoding that has. */
static bool start(struct suggestion *self, const char *program)
{
	struct draft *draft = &self->draft;
	const char *file = self->input.file;

	draft->input = &self->input;
	draft->overrides = true;
	draft->trusts_log = !file;
	draft->original = file ? workspace_format(&draft->workspace, "include %s",
	                                          literal_pattern(&draft->workspace, "", file, strlen(file)))
	                       : "mode:whitelist";
	self->input.file = "suggestions";
	self->input.program = workspace_copy(&draft->workspace, program, strlen(program));
	return draft_start(draft);
}

static void print_json(struct draft *draft, const struct log_reader *reader)
{
	const char *separator = "";

	fputs("{\"rules\": [", stdout);
	for (const struct statement_text *statement = draft_statements(draft); statement->text; statement++) {
		printf("%s{\"rule\": ", separator);
		print_json_string(statement->text);
		if (statement->review) {
			fputs(", \"review\": ", stdout);
			print_json_string(statement->review);
		}
		putchar('}');
		separator = ", ";
	}
	printf("], \"records\": %lu, \"skipped\": %lu}\n", reader->records, reader->damaged);
}

static int run(struct suggestion *self, int argc, char **argv)
{
	int misuse = parse_options(self, argc, argv);
	CLEANUP(log_close) struct log_reader reader = {0};
	struct draft *draft = &self->draft;
	struct log_record record;

	if (misuse || !log_open(&reader, self->log))
		return EXIT_MISUSE;

	/* The base's library directories depend on the program, which the first record names. */
	bool more = log_next(&reader, &record);
	if (!start(self, more ? record.call.program : ""))
		return EXIT_FINDINGS;
	for (; more; more = log_next(&reader, &record))
		draft_add(draft, &record);
	if (!draft_finish(draft))
		return EXIT_FINDINGS;
	for (uint32_t i = 0; i < draft->needs.count; i++)
		fprintf(stderr, "detox suggest: found no rule for %s\n", draft_describe(draft, draft_need(draft, i)));
	log_tell_of_missing(&reader, "suggest", "get no rule");
	if (self->json)
		print_json(draft, &reader);
	else
		fputs(draft_text(draft), stdout);
	return policy_command_finish(argv[0], !log_is_useless(&reader));
}

static int suggest(int argc, char **argv)
{
	static struct suggestion self;

	if (setjmp(self.draft.workspace.exhausted)) {
		fputs("detox suggest: out of memory\n", stderr);
		return EXIT_FINDINGS;
	}
	return run(&self, argc, argv);
}

COMMAND("suggest", "LOG [--policy FILE] [--json] [-D NAME=VALUE]...",
        "Print rules that allow the calls refused in LOG; with --policy, only the rules that FILE lacks", suggest);
