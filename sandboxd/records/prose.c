/* A record as text for a person to read: the lines of a denial on stderr, or of `--log -`. */
#include "policy/describe/call.h"
#include "policy/describe/families.h"
#include "policy/describe/verdict.h"
#include "sandboxd/records/record.h"

#include <string.h>

void record_print_call_name(struct text *text, const struct call *call)
{
	if (call->hooked)
		text_format(text, "%s%s", call->is_cycle_counter ? "" : "function:", call->hooked);
	else if (call->id == CALL_UNKNOWN)
		text_format(text, "syscall_%lu", (unsigned long)call->number);
	else
		text_string(text, call_spelling(call->id)->name);
}

void record_print_action(struct text *text, struct verdict verdict)
{
	static const char names[][8] = {
	        [ACTION_DENY] = "deny",       [ACTION_ERRNO] = "errno", [ACTION_RETURN] = "return",
	        [ACTION_HANDLER] = "handler", [ACTION_LOG] = "log",     [ACTION_ALLOW] = "allow",
	};
	text_string(text, names[verdict.action]);
	if (verdict.action == ACTION_RETURN) {
		text_format(text, "(%ld)", verdict.result);
	} else if (verdict.action == ACTION_ERRNO) {
		text_char(text, '(');
		family_print(text, FAMILY_ERRNO, -verdict.result);
		text_char(text, ')');
	}
}

static void print_headline(struct text *text, const struct record *record)
{
	static const char verbs[][8] = {
	        [ACTION_DENY] = "denied",     [ACTION_ERRNO] = "refused", [ACTION_RETURN] = "faked",
	        [ACTION_HANDLER] = "handled", [ACTION_LOG] = "logged",    [ACTION_ALLOW] = "allowed",
	};
	text_format(text, "detox: %s%s ", record->is_audited ? "would have " : "", verbs[record->verdict.action]);
	if (record->call->id == CALL_UNKNOWN) {
		record_print_call_name(text, record->call);
		text_string(text, "()");
	} else {
		request_print(text, record->request);
	}

	const char *slash = strrchr(record->source.program, '/');
	const char *name = slash ? slash + 1 : record->source.program;
	text_string(text, " in ");
	text_escaped(text, name, strlen(name));
	text_format(text, "[%d]", record->source.process);
	if (record->verdict.action == ACTION_ERRNO || record->verdict.action == ACTION_RETURN) {
		text_string(text, " with ");
		record_print_action(text, record->verdict);
	}
}

void record_print_prose(struct text *text, const struct record *record)
{
	const struct request *request = record->request;

	if (record->dropped)
		text_format(text, "detox: dropped %u %s of process %d\n", record->dropped,
		            record->settings->audit ? "repeated records" : "records", record->source.process);
	if (record->lost)
		text_format(text, "detox: dropped %u records that could not be written\n", record->lost);
	if (record->verdict.action == ACTION_ALLOW)
		return;
	print_headline(text, record);
	text_string(text, "\n  called from ");
	text_string(text, record->source.caller);
	text_string(text, ", at ");
	text_string(text, record->source.site);
	text_string(text, "\n  ");
	policy_print_reason(text, record->settings->policy, record->verdict);
	if (record->ordinal) {
		text_format(text, "\n  to repeat it: nth %lu, or --seed %lu", record->ordinal, record->settings->seed);
	} else if (record->verdict.action <= ACTION_ERRNO && record->call->id != CALL_UNKNOWN) {
		for (unsigned i = 0; i < request->act_count; i++) {
			text_string(text, i ? "\n          and: " : "\n  to allow it: ");
			request_suggest(text, request, &request->acts[i]);
		}
	}
	text_char(text, '\n');
}
