/* detox explain: what a policy does with one call, and which rule says so. */
#include "guards/floor/landlock.h"
#include "policy/core/eval/image.h"
#include "policy/core/request/resolve.h"
#include "policy/tools/compile/written_call.h"
#include "policy/tools/syntax/parse.h"
#include "sandboxd/cli/policy_command.h"
#include "sandboxd/launch/runtime_calls.h"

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

/* How the floor of this host would refuse a call that the policy permits, or NULL. */
static const char *floor_refusal(const struct policy_image *policy, enum floor_mode mode,
                                 const struct written_call *written)
{
	struct request request;

	/* Landlock does not look at a call on a descriptor. */
	if (written->is_hook || written->opened ||
	    request_read(&request, &plain_task, written->call, written->arguments, NEED_PATHS | NEED_STRUCTS) < 0 ||
	    request_resolve(&request) < 0)
		return NULL;

	CLEANUP(floor_free) struct floor *floor = floor_for_runtime(&(struct settings){.policy = policy}, mode);
	CLEANUP(landlock_free) struct landlock *landlock = floor ? landlock_create(floor) : NULL;

	return landlock && !landlock_error(landlock)
	               ? floor_refusal_of(landlock, &request)
	               : "it cannot be built on this host, so the program would not start";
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

	const char *refusal =
	        action_permits(verdict.action)
	                ? floor_refusal(self.compiler->image, policy_command_floor(&self), &written)
	                : NULL;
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

COMMAND("explain", "FILE 'CALL' [--floor=strict] [--json] [-D NAME=VALUE]... [-r RULE]...",
        "Print a policy's action on a call, such as 'open(\"/etc/passwd\", O_RDONLY)', and the rule that decides",
        explain);
