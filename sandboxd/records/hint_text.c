/* Puts a hint's line together. The program chooses the names in it, so each is quoted for a shell. */
#include "policy/core/eval/refusal.h"
#include "policy/describe/call.h"
#include "sandboxd/records/fingerprint.h"
#include "sandboxd/records/hint_draft.h"

#include <string.h>

#define SUBJECT_LIMIT 160
#define OPTION_LIMIT 2048 /* with the above, a line fits even if all its bytes are escaped */

static bool is_bare(char byte)
{
	return (byte >= '0' && byte <= '9') || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') ||
	       (byte && strchr("/._-+:,@", byte));
}

/* Shells differ on a backslash within quotes, and some lack $'...'. So no byte that could end a quote is left in it. */
static bool needs_escape(char byte)
{
	return byte < ' ' || byte > '~' || byte == '\\';
}

void print_shell_word(struct text *text, const char *bytes, size_t length)
{
	bool quotes = !length, escapes = false;

	for (size_t i = 0; i < length; i++) {
		quotes |= !is_bare(bytes[i]);
		escapes |= needs_escape(bytes[i]);
	}
	text_string(text, escapes ? "$'" : quotes ? "'" : "");
	for (size_t i = 0; i < length; i++) {
		if (escapes && (needs_escape(bytes[i]) || bytes[i] == '\''))
			text_format(text, "\\%03o", (uint8_t)bytes[i]);
		else if (bytes[i] == '\'')
			text_string(text, "'\\''");
		else
			text_char(text, bytes[i]);
	}
	text_string(text, quotes ? "'" : "");
}

static void print_shortened(struct text *text, const char *bytes, size_t length)
{
	print_shell_word(text, bytes, smaller(length, SUBJECT_LIMIT));
	text_string(text, length > SUBJECT_LIMIT ? "..." : "");
}

void hint_set_deed(struct hint_draft *draft, const char *verb, const char *subject, size_t length)
{
	if (draft->deed.length)
		return;
	text_format(&draft->deed, "%s ", verb);
	print_shortened(&draft->deed, subject, length);
}

bool is_rule_of_option(const struct settings *settings, struct verdict verdict)
{
	const struct rule *rule = image_rule(settings->policy, verdict.rule);

	return rule->origin == ORIGIN_POLICY &&
	       strcmp(image_string(settings->policy, rule->file), "--print-policy") == 0;
}

bool hint_blames_option(struct hint_draft *draft, struct verdict verdict)
{
	const struct settings *settings = draft->record->settings;
	const struct rule *rule = image_rule(settings->policy, verdict.rule);
	bool is_written = is_rule_of_option(settings, verdict);

	if (is_written ? rule->line > settings->hints.last_denial
	               : rule->origin != ORIGIN_POLICY || *image_string(settings->policy, rule->file) == '<')
		return false;
	draft->option = text_over(draft->option.bytes, draft->option.size);
	text_string(&draft->option, is_written ? "--deny" : "--rule");
	return true;
}

enum advice advise_rule(struct hint_draft *draft, const struct act *act)
{
	struct text rule = draft->record->piece;

	request_suggest(&rule, draft->record->request, act);
	text_string(&draft->option, "-r ");
	print_shell_word(&draft->option, rule.bytes, rule.length);
	return ADVICE_OPTION;
}

static void print_advice(struct text *line, const struct hint_draft *draft, enum advice advice)
{
	switch (draft->option.length > OPTION_LIMIT ? ADVICE_NONE : advice) {
	case ADVICE_OPTION:
		text_format(line, "to allow it: %s", draft->option.bytes);
		break;
	case ADVICE_TOO_WIDE:
		text_format(line, "no option is suggested, as it would open all of %s", draft->option.bytes);
		break;
	case ADVICE_DENIED:
		text_format(line, "%s refuses it", draft->option.bytes);
		break;
	default:
		text_string(line, "no option fits (see --print-policy)");
	}
}

/* Refusals that one option lifts count as one, whichever program meets them. */
static void finish_draft(const struct hint_draft *draft, const char *program, enum advice advice)
{
	const struct text *essence =
	        advice == ADVICE_OPTION || advice == ADVICE_TOO_WIDE ? &draft->option : &draft->deed;
	struct text line = TEXT_OVER(draft->hint->line);
	const char *slash = strrchr(program, '/'), *name = slash ? slash + 1 : program;

	draft->hint->key = fingerprint_bytes(FINGERPRINT_START, essence->bytes, essence->length);
	text_string(&line, "detox: ");
	print_shortened(&line, name, strlen(name));
	text_format(&line, " may not %s; ", draft->deed.bytes);
	print_advice(&line, draft, advice);
}

bool hint_is_possible(struct verdict verdict, const struct request *judged)
{
	return verdict.action == ACTION_ERRNO && verdict_is_refusal(verdict) && verdict.result != -ENOENT &&
	       verdict.result != -ENOSYS && !(judged && lacks_its_file(judged));
}

/* Most of the other calls that <standard> refuses, such as ptrace, would lead out of the sandbox. */
static bool is_fit_for_rule(const struct act *act)
{
	switch (act->operation) {
	case OP_msgctl:
	case OP_msgget:
	case OP_msgrcv:
	case OP_msgsnd:
	case OP_semctl:
	case OP_semget:
	case OP_semop:
	case OP_shmat:
	case OP_shmctl:
	case OP_shmdt:
	case OP_shmget:
	case OP_mq_open:
	case OP_mq_unlink:
	case OP_mq_getsetattr:
	case OP_mq_notify:
	case OP_mq_timedsend:
	case OP_mq_timedreceive:
		return true;
	default:
		return false;
	}
}

static enum advice advise(struct hint_draft *draft)
{
	const struct request *request = draft->record->request;

	if (draft->record->call->id == CALL_UNKNOWN)
		return ADVICE_NONE;
	if (lacks_its_file(request))
		return ADVICE_SILENCE;
	for (const struct act *act = request->acts; act < request->acts + request->act_count; act++)
		if (socket_access(act->operation))
			return advise_on_address(draft, act);
	if (request->path_count)
		return advise_on_files(draft);
	if (hint_blames_option(draft, draft->record->verdict))
		return ADVICE_DENIED;
	return is_fit_for_rule(request->acts) ? advise_rule(draft, request->acts) : ADVICE_NONE;
}

bool hint_for_record(struct hint *hint, const struct record *record, struct record_workspace *workspace,
                     struct witness *witness)
{
	struct hint_draft draft = {
	        hint, record, witness, &workspace->judged, TEXT_OVER(workspace->site), TEXT_OVER(workspace->caller)};

	memset(hint, 0, sizeof *hint);

	enum advice advice = advise(&draft);

	if (advice == ADVICE_SILENCE)
		return false;
	if (!draft.deed.length) {
		text_string(&draft.deed, "make this call of ");
		record_print_call_name(&draft.deed, record->call);
	}
	finish_draft(&draft, record->source.program, advice);
	return true;
}
