/* detox learn: audits a run, and writes a policy that allows what the program did. */
#include "policy/tools/authoring/draft.h"
#include "policy/tools/authoring/log_reader.h"
#include "policy/tools/compile/written_call.h"
#include "sandboxd/cli/command.h"
#include "sandboxd/cli/log_collector.h"
#include "sandboxd/cli/policy_file.h"
#include "sandboxd/launch/process_tree.h"

#include <errno.h>
#include <getopt.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define NEW_SETTINGS "mode:whitelist\nfloor:full\ndefault:errno(EACCES)\nreport:once\n"
#define COMMAND_WIDTH 100
#define WARNING_LIMIT 10

struct learning {
	struct policy_input input;
	char **argv;
	bool is_new;
	struct draft draft;
	struct collector collector;
};

static bool add_folder(struct learning *self, const char *path, bool is_writable)
{
	struct workspace *workspace = &self->draft.workspace;
	char resolved[PATH_MAX];
	struct stat status;

	if (!realpath(path, resolved) || stat(resolved, &status) < 0)
		return false;
	*VECTOR_ADD(workspace, &self->draft.given_folders, struct given_folder) = (struct given_folder){
	        workspace_copy(workspace, resolved, strlen(resolved)), is_writable, !S_ISDIR(status.st_mode)};
	return true;
}

static int parse_options(struct learning *self, int argc, char **argv)
{
	static const struct option options[] = {{"output", required_argument, NULL, 'o'},
	                                        {"ro", required_argument, NULL, 'r'},
	                                        {"rw", required_argument, NULL, 'w'},
	                                        {0}};
	const char **definitions = workspace_take(&self->draft.workspace, argc * sizeof *definitions);
	const char **directories = workspace_take(&self->draft.workspace, argc * sizeof *directories);

	self->input.definitions = definitions;
	self->input.include_directories = directories;
	for (int letter, at = 1; (letter = getopt_long(argc, argv, "+:o:D:I:", options, NULL)) != -1; at = optind) {
		if (letter == ':' || letter == '?')
			return command_misused(argv[0], letter == ':' ? "%s needs a value" : "unknown option %s",
			                       argv[at]);
		if (letter == 'o')
			self->input.file = optarg;
		else if (letter == 'D')
			definitions[self->input.definition_count++] = optarg;
		else if (letter == 'I')
			directories[self->input.include_directory_count++] = optarg;
		else if (!add_folder(self, optarg, letter == 'w'))
			return command_misused(argv[0], "--r%c %s: %s", letter == 'w' ? 'w' : 'o', optarg,
			                       strerror(errno));
	}
	if (!self->input.file || optind == argc)
		return command_misused(argv[0], "%s is missing", self->input.file ? "PROGRAM" : "-o FILE");
	self->argv = argv + optind;
	return 0;
}

static bool cannot_extend(const struct learning *self, const char *why)
{
	fprintf(stderr, "detox learn: cannot extend %s: %s\n", self->input.file, why);
	return false;
}

static bool read_original(struct learning *self)
{
	struct draft *draft = &self->draft;
	size_t length = 0;
	const char *text = policy_file_read(&draft->workspace, self->input.file, &length);

	if (!text && errno != ENOENT)
		return cannot_extend(self, strerror(errno));
	self->is_new = !text || !length;
	if (!self->is_new && strlen(text) != length)
		return cannot_extend(self, "save it as UTF-8");
	draft->input = &self->input;
	draft->argv = self->argv;
	draft->is_learning = true;
	draft->is_new = self->is_new;
	draft->original = self->is_new ? NEW_SETTINGS : text;
	if (!draft_start(draft))
		return false;
	if (draft->compiler->statements && draft->compiler->statements->location.source->is_yaml)
		return cannot_extend(self, "it is YAML; learn into a .pol file, and include that");
	return draft->compiler->image->settings.whitelist || cannot_extend(self, "it is a blacklist");
}

static const char *command_line(struct learning *self)
{
	char buffer[COMMAND_WIDTH];
	struct text text = TEXT_OVER(buffer);

	for (char **word = self->argv; *word; word++) {
		text_string(&text, word == self->argv ? "" : " ");
		text_escaped(&text, *word, strlen(*word));
	}
	return workspace_format(&self->draft.workspace, "`%s%s`", buffer, text.cut ? "..." : "");
}

static const char *whole_text(struct learning *self)
{
	struct draft *draft = &self->draft;
	const char *old = draft->original;

	if (self->is_new)
		return workspace_format(&draft->workspace,
		                        "# Learned from %s.\n# Review it before you rely on it.\n%s\n%s",
		                        command_line(self), old, draft_text(draft));
	return workspace_format(&draft->workspace, "%s%s\n# Learned later, from %s.\n\n%s", old,
	                        old[strlen(old) - 1] == '\n' ? "" : "\n", command_line(self), draft_text(draft));
}

static void tell_of_gaps(struct draft *draft)
{
	for (uint32_t i = 0; i < smaller(draft->deliberate_refusals.count, WARNING_LIMIT); i++)
		fprintf(stderr, "detox learn: %s, and that rule stays\n",
		        ((const char **)draft->deliberate_refusals.items)[i]);
	for (uint32_t i = 0; i < smaller(draft->needs.count, WARNING_LIMIT); i++)
		fprintf(stderr, "detox learn: found no rule for %s\n", draft_describe(draft, draft_need(draft, i)));
	if (draft->deliberate_refusals.count > WARNING_LIMIT || draft->needs.count > WARNING_LIMIT)
		fputs("detox learn: there are more; --audit lists them\n", stderr);
}

/* An `expect` line states what the policy must never allow, so a learned rule that breaks one is reported. */
static void tell_of_expectations(const struct compiler *compiler)
{
	for (uint32_t i = 0; i < compiler->expectations.count; i++) {
		const struct expectation *expected = (const struct expectation *)compiler->expectations.items + i;
		struct location at = expected->statement->location;
		struct verdict verdict;

		if (judge_written_call(compiler, &expected->written, &verdict) == 0 && action_permits(verdict.action) &&
		    !action_permits(expected->verdict.action))
			fprintf(stderr, "detox learn: %s:%u expects a refusal of what the policy now allows\n",
			        at.source->name, at.line);
	}
}

static int write_policy(struct learning *self)
{
	const char *file = self->input.file;
	unsigned count = 0, to_review = 0;

	tell_of_gaps(&self->draft);
	tell_of_expectations(self->draft.compiler);
	for (const struct statement_text *statement = draft_statements(&self->draft); statement->text; statement++) {
		count += statement->topic != TOPIC_NOTES;
		to_review += statement->review != NULL;
	}
	if (!count && !self->is_new) {
		fprintf(stderr, "detox learn: nothing to add to %s\n", file);
		return 0;
	}
	if (!policy_file_replace(file, whole_text(self))) {
		fprintf(stderr, "detox learn: cannot write %s: %m; the policy follows on stdout\n", file);
		fputs(whole_text(self), stdout);
		return EXIT_FINDINGS;
	}
	fprintf(stderr, "detox learn: %s %s; statements: %u, marked REVIEW: %u\n", self->is_new ? "wrote" : "extended",
	        file, count, to_review);
	return 0;
}

static struct process_tree_end audit(struct learning *self, const char *log)
{
	/* The second rule is there for its triggers, which the records then name. */
	static const char *const bare[] = {"mode:whitelist", "exit until any(accept, ready):allow"};
	/* An audit has no floor, so it does not take the policy's. */
	struct launch launch = {.policy = self->input,
	                        .has_floor = true,
	                        .log = log,
	                        .audit = true,
	                        .learns = true,
	                        .argv = self->argv};

	if (self->is_new) {
		launch.policy.file = NULL;
		launch.policy.rules = bare;
		launch.policy.rule_count = COUNT(bare);
	}
	return process_tree_run(&launch);
}

static const char *resolved_name(struct workspace *workspace, const char *file)
{
	char directory[PATH_MAX];

	if (!realpath(dirname(workspace_copy(workspace, file, strlen(file))), directory))
		return NULL;
	return workspace_format(workspace, "%s/%s", directory, basename(workspace_copy(workspace, file, strlen(file))));
}

static int learn_from(struct learning *self, struct log_reader *reader, struct process_tree_end end)
{
	int status = WIFSIGNALED(end.status) ? 128 + WTERMSIG(end.status) : WEXITSTATUS(end.status);

	/* A person may have edited the file while the program ran. */
	if (!read_original(self))
		return EXIT_FINDINGS;
	self->draft.new_file = resolved_name(&self->draft.workspace, self->input.file);
	for (struct log_record record; log_next(reader, &record);)
		draft_add(&self->draft, &record);
	if (!reader->records && status >= EXIT_SANDBOX_FAILED && status <= EXIT_NOT_FOUND)
		return status;
	if (end.lives_on)
		fputs("detox learn: the program is still running, unconfined; the rest of it is not learned\n", stderr);
	else if (status && !end.signal)
		fprintf(stderr, "detox learn: the program ended with status %d, so the policy may be incomplete\n",
		        status);
	return draft_finish(&self->draft) ? write_policy(self) : EXIT_FINDINGS;
}

static int run(struct learning *self, int argc, char **argv)
{
	int misuse = parse_options(self, argc, argv);

	if (misuse)
		return misuse;
	if (!policy_file_can_replace(self->input.file)) {
		fprintf(stderr, "detox learn: cannot write %s: %m\n", self->input.file);
		return EXIT_MISUSE;
	}
	if (!read_original(self))
		return EXIT_FINDINGS;

	start_collecting(&self->collector);

	struct process_tree_end end =
	        audit(self, workspace_format(&self->draft.workspace, "%d", self->collector.theirs));
	CLEANUP(log_close) struct log_reader reader;

	if (!log_open(&reader, "-"))
		return EXIT_FINDINGS;
	reader.name = "the run's log";
	reader.stream = finish_collecting(&self->collector);
	return learn_from(self, &reader, end);
}

static int learn(int argc, char **argv)
{
	static struct learning self;

	if (setjmp(self.draft.workspace.exhausted)) {
		fputs("detox learn: out of memory\n", stderr);
		return EXIT_FINDINGS;
	}
	return run(&self, argc, argv);
}

COMMAND("learn", "-o FILE [--ro DIR]... [--rw DIR]... [-D NAME=VALUE]... [--] PROGRAM [ARG...]",
        "Run PROGRAM unconfined, and write a policy that allows what it did; or extend FILE\n\n"
        "  --ro DIR, --rw DIR  grant reading, or also changing, all of DIR in the place of its files",
        learn);
