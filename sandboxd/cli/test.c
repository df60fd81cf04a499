/* detox test: checks that a policy gives the verdicts that its `expect` lines state. */
#include "policy/tools/compile/written_call.h"
#include "policy/tools/syntax/control_characters.h"
#include "policy/tools/syntax/print.h"
#include "sandboxd/cli/floor_model.h"
#include "sandboxd/cli/policy_command.h"

static void print_expectation(struct text *text, const void *statement)
{
	print_statement(text, statement, true);
}

static void print_finding(const struct statement *statement, const char *kind)
{
	struct location location = statement->location;

	put_escaped(stdout, location.source->name, strlen(location.source->name));
	printf(":%u:%u: %s: ", location.line, location.column, kind);
	print_whole(print_expectation, statement, false);
}

/* A refusal by the floor fails no expectation, since it can depend on what only a run shows. */
static bool run_expectation(const struct policy_command *self, const struct floor_models *model,
                            const struct expectation *expectation)
{
	struct location location = expectation->statement->location;
	struct explanation words = {.action = "no verdict"};
	struct verdict verdict;
	int error = judge_written_call(self->compiler, &expectation->written, &verdict);
	bool passed = !error && verdict.action == expectation->verdict.action &&
	              verdict.result == expectation->verdict.result;
	const char *refusal = self->floor && passed && action_permits(verdict.action)
	                              ? floor_models_refusal(model, &expectation->written)
	                              : NULL;

	if (error)
		snprintf(words.reason, sizeof words.reason, "the call would fail before it is judged: %s",
		         strerror(-error));
	else
		explain_verdict(&words, self->compiler->image, verdict);

	if (self->json) {
		printf("{\"passed\": %s, \"file\": ", passed ? "true" : "false");
		print_json_string(location.source->name);
		printf(", \"line\": %u, \"text\": ", location.line);
		print_whole(print_expectation, expectation->statement, true);
		fputs(", ", stdout);
		print_explanation_members(&words);
		if (refusal) {
			fputs(", \"floor\": ", stdout);
			print_json_string(refusal);
		}
		putchar('}');
	} else if (!passed) {
		print_finding(expectation->statement, "failed");
		printf("\n  got %s: %s\n", words.action, words.reason);
	} else if (refusal) {
		print_finding(expectation->statement, "note");
		printf("\n  floor: %s\n", refusal);
	}
	return passed;
}

static int test(int argc, char **argv)
{
	CLEANUP(policy_command_free) struct policy_command self = {0};
	int misuse = policy_command_parse(&self, argc, argv, OPTION_JSON | OPTION_RULE | OPTION_FLOOR, NULL);
	unsigned passed = 0;

	if (misuse)
		return misuse;
	if (!policy_command_compile(&self, 0))
		return EXIT_FINDINGS;

	CLEANUP(floor_models_free) struct floor_models model = {0};
	if (self.floor)
		model = floor_models_create(self.compiler, policy_command_floor(&self));

	const struct vector *expectations = &self.compiler->expectations;
	if (!expectations->count)
		fprintf(stderr, "detox test: %s has no expect line, so nothing was tested\n",
		        self.input.file ?: "the policy");
	fputs(self.json ? "{\"expectations\": [" : "", stdout);
	for (uint32_t i = 0; i < expectations->count; i++) {
		fputs(self.json && i ? ", " : "", stdout);
		passed += run_expectation(&self, &model, (const struct expectation *)expectations->items + i);
	}
	printf(self.json ? "], \"passed\": %u, \"failed\": %u}\n" : "%u passed, %u failed\n", passed,
	       expectations->count - passed);
	return policy_command_finish(argv[0], passed == expectations->count);
}

COMMAND("test", "FILE [--floor[=FLOOR]] [--json] [-D NAME=VALUE]... [-p BASE]... [-r RULE]...",
        "Check that a policy gives the verdicts that its expect lines state\n\n"
        "  --floor   also note the permitted calls that the floor refuses: the policy's, or full, on, strict or off",
        test);
