/* detox replay: judges the calls of a trace or a log again, under another policy. */
#include "policy/core/eval/refusal.h"
#include "policy/describe/call.h"
#include "policy/describe/triggers.h"
#include "policy/tools/authoring/log_reader.h"
#include "sandboxd/cli/policy_command.h"

struct replay {
	struct policy_command command;
	struct log_reader reader;
	struct workspace workspace;
	struct trie seen;
	struct trie fired; /* by PID: the triggers of `until` */
	unsigned long refused, answered, doubted, printed;
};

/*
 * Whether an errno or a return value could change what the program does. The answers of a shipped include and those to
 * a probe do not count, since programs expect them. Nor does the answer that the call got in the logged run.
 */
static bool is_new_answer(const struct policy_image *image, struct verdict verdict, const struct log_record *record,
                          const char *action)
{
	char got[64];

	if ((verdict.action != ACTION_ERRNO && verdict.action != ACTION_RETURN) ||
	    image_rule(image, verdict.rule)->origin == ORIGIN_MODE ||
	    *image_string(image, image_rule(image, verdict.rule)->file) == '<')
		return false;
	snprintf(got, sizeof got, "errno(%s)", record->error ?: "");
	return strcmp(action, got) != 0 && strcmp(action, record->verdict) != 0;
}

static void print_call(struct text *text, const void *request)
{
	request_print(text, request);
}

static void print_suggestion(struct text *text, const void *item)
{
	const struct request *request = item;

	for (unsigned i = 0; i < request->act_count; i++) {
		text_string(text, i ? "; " : "");
		request_suggest(text, request, &request->acts[i]);
	}
}

static void print_finding(struct replay *self, const struct request *request, const struct explanation *words)
{
	char buffer[4 * PATH_MAX];
	struct text key = TEXT_OVER(buffer);

	text_string(&key, words->rule);
	print_suggestion(&key, request);
	if ((*trie_value(&self->workspace, &self->seen, buffer, key.length))++)
		return;
	if (self->command.json) {
		printf("%s{\"line\": %lu, \"call\": ", self->printed++ ? ", " : "", self->reader.line);
		print_whole(print_call, request, true);
		fputs(", ", stdout);
		print_explanation_members(words);
		fputs(", \"suggest\": ", stdout);
		print_whole(print_suggestion, request, true);
		putchar('}');
		return;
	}
	printf("%s:%lu: %s: ", self->reader.name, self->reader.line, words->action);
	print_whole(print_call, request, false);
	printf("\n  %s\n  to allow it: ", words->reason);
	print_whole(print_suggestion, request, false);
	putchar('\n');
}

static uint32_t *fired_in(struct replay *self, uint32_t pid)
{
	return trie_value(&self->workspace, &self->fired, (const char *)&pid, sizeof pid);
}

/* A log names the triggers of its own policy. Those of this one are followed through the calls that are shown. */
static struct resolved_call with_triggers(struct replay *self, const struct log_record *record)
{
	struct resolved_call call = record->call;

	for (unsigned bits = *fired_in(self, record->pid); bits; bits &= bits - 1)
		call.after[call.after_count++] = trigger_text(self->command.compiler->image, __builtin_ctz(bits));
	return call;
}

static void follow_triggers(struct replay *self, const struct log_record *record, const struct request *request)
{
	uint32_t fired = *fired_in(self, record->pid) |=
	        resolved_call_triggers(self->command.compiler, &record->call, request);

	if (request->act_count && request->acts[0].operation == OP_clone && record->result)
		*fired_in(self, record->result) |= fired;
}

static void judge_record(struct replay *self, const struct log_record *record)
{
	const struct resolved_call call = with_triggers(self, record);
	const struct policy_image *image = self->command.compiler->image;
	struct explanation words;
	struct request request;

	/* A call whose arguments are bad fails for that, unless its number alone refuses it. */
	if (!resolved_call_request(&record->call, &request) && !policy_plan(image, record->call.call)->settled)
		return;

	struct verdict verdict = resolved_call_judge(self->command.compiler, &call, &request);
	if (action_permits(verdict.action)) {
		follow_triggers(self, record, &request);
		return;
	}
	explain_verdict(&words, image, verdict);
	if (verdict_is_refusal(verdict))
		self->refused++;
	else if (is_new_answer(image, verdict, record, words.action))
		self->answered++;
	else
		return;
	self->doubted += verdict.reason == REASON_STACK_ASSUMED || verdict.reason == REASON_STACK_DOUBTED;
	print_finding(self, &request, &words);
}

static void print_summary(const struct replay *self)
{
	const struct log_reader *reader = &self->reader;

	if (self->command.json)
		printf("], \"calls\": %lu, \"refused\": %lu, \"answered\": %lu, \"skipped\": %lu}\n", reader->records,
		       self->refused, self->answered, reader->damaged);
	else
		printf("%lu calls: %lu refused, %lu answered differently\n", reader->records, self->refused,
		       self->answered);
	if (self->doubted)
		fprintf(stderr, "detox replay: for %lu of these calls the log lacks part of the stack; use trace -k\n",
		        self->doubted);
	log_tell_of_missing(reader, "replay", "are not judged");
}

static int run(struct replay *self, int argc, char **argv)
{
	int misuse = policy_command_parse(&self->command, argc, argv, OPTION_JSON | OPTION_RULE, "LOG");
	struct log_record record;

	if (misuse || !log_open(&self->reader, self->command.operand))
		return EXIT_MISUSE;

	/* The base's library directories depend on the program, which the first record names. */
	bool more = log_next(&self->reader, &record);
	self->command.input.program = more ? record.call.program : NULL;
	if (!policy_command_compile(&self->command, 0))
		return EXIT_FINDINGS;
	fputs(self->command.json ? "{\"findings\": [" : "", stdout);
	for (; more; more = log_next(&self->reader, &record))
		judge_record(self, &record);
	print_summary(self);
	return policy_command_finish(argv[0], !self->refused && !self->answered && !log_is_useless(&self->reader));
}

static int replay(int argc, char **argv)
{
	static struct replay self;

	if (setjmp(self.workspace.exhausted)) {
		fputs("detox replay: out of memory\n", stderr);
		return EXIT_FINDINGS;
	}
	return run(&self, argc, argv);
}

COMMAND("replay", "FILE LOG [--json] [-D NAME=VALUE]... [-p BASE]... [-r RULE]...",
        "Judge the calls of a trace or a log again, under the policy FILE", replay);
