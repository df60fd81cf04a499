/* detox explain: what a policy does with one call, and which rule says so. */
#include "policy/tools/compile/written_call.h"
#include "policy/tools/syntax/parse.h"
#include "sandboxd/cli/floor_model.h"
#include "sandboxd/cli/policy_command.h"

static bool read_call(struct compiler *compiler, const char *call, struct written_call *written)
{
	struct workspace *workspace = &compiler->workspace;

	if (setjmp(workspace->exhausted)) {
		fputs("detox explain: out of memory\n", stderr);
		return false;
	}
	const struct source *source = source_of_text(workspace, "CALL", call, strlen(call));
	const struct statement *statement = parse_call(workspace, call, (struct location){source, 1, 1});
	bool valid = statement && compile_written_call(compiler, statement, written);

	diagnostics_print(workspace, stderr);
	return valid;
}

static int explain(int argc, char **argv)
{
	CLEANUP(policy_command_free) struct policy_command self = {0};
	int misuse = policy_command_parse(&self, argc, argv, OPTION_JSON | OPTION_RULE | OPTION_FLOOR, "CALL");
	struct written_call written;
	struct verdict verdict;

	if (misuse)
		return misuse;
	if (!policy_command_compile(&self, 0))
		return EXIT_FINDINGS;
	if (!read_call(self.compiler, self.operand, &written))
		return EXIT_MISUSE;
	int error = judge_written_call(self.compiler, &written, &verdict);
	if (error) {
		fprintf(stderr, "detox explain: the call would fail before it is judged: %s\n", strerror(-error));
		return EXIT_MISUSE;
	}

	CLEANUP(floor_models_free) struct floor_models model = {0};
	const char *refusal = NULL;
	if (action_permits(verdict.action)) {
		model = floor_models_create(self.compiler, policy_command_floor(&self));
		refusal = floor_models_refusal(&model, &written);
	}

	struct explanation words;
	explain_verdict(&words, self.compiler->image, verdict);
	if (self.json) {
		putchar('{');
		print_explanation_members(&words);
		if (refusal) {
			fputs(", \"floor\": ", stdout);
			print_json_string(refusal);
		}
		puts("}");
	} else {
		printf("%s\n%s\n%s\n", words.action, words.rule, words.reason);
		if (refusal)
			printf("floor: %s\n", refusal);
	}
	return policy_command_finish(argv[0], true);
}

COMMAND("explain", "FILE 'CALL' [--floor=FLOOR] [--json] [-D NAME=VALUE]... [-p BASE]... [-r RULE]...",
        "Print a policy's action on a call, such as 'open(\"/etc/passwd\", O_RDONLY)', and the rule that decides\n\n"
        "  --floor   say whether this floor refuses the call, and not the policy's: full, on, strict or off",
        explain);
