/* detox explain: what a policy does with one call, and which rule says so. */
#include "policy/compile/sample.h"
#include "policy/syntax/parse.h"
#include "sandboxd/cli/policy_command.h"

static bool read_call(struct compiler *compiler, const char *call, struct sample *sample)
{
	struct workspace *workspace = &compiler->workspace;

	if (setjmp(workspace->exhausted)) {
		fputs("detox explain: out of memory\n", stderr);
		return false;
	}
	const struct source *source = source_of_text(workspace, "CALL", call, strlen(call));
	const struct statement *statement = parse_call(workspace, call, (struct location){source, 1, 1});
	bool valid = statement && compile_sample(compiler, statement, sample);

	diagnostics_print(workspace, stderr);
	return valid;
}

static int explain(int argc, char **argv)
{
	CLEANUP(policy_command_free) struct policy_command self = {0};
	int misuse = policy_command_parse(&self, argc, argv, OPTION_JSON | OPTION_RULE, "CALL");
	struct sample sample;
	struct verdict verdict;

	if (misuse)
		return misuse;
	if (!policy_command_compile(&self, 0))
		return EXIT_FINDINGS;
	if (!read_call(self.compiler, self.operand, &sample))
		return EXIT_MISUSE;
	int error = judge_sample(self.compiler, &sample, &verdict);
	if (error) {
		fprintf(stderr, "detox explain: the call would fail before it is judged: %s\n", strerror(-error));
		return EXIT_MISUSE;
	}

	struct explanation words;
	explain_verdict(&words, self.compiler->image, verdict);
	if (self.json) {
		putchar('{');
		print_explanation_members(&words);
		puts("}");
	} else {
		printf("%s\n%s\n%s\n", words.action, words.rule, words.reason);
	}
	return policy_command_finish(argv[0], true);
}

COMMAND("explain", "FILE 'CALL' [--json] [-D NAME=VALUE]... [-r RULE]...",
        "Print a policy's action on a call, such as 'open(\"/etc/passwd\", O_RDONLY)', and the rule that decides",
        explain);
