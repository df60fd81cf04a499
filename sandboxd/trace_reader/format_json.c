/* --json. The process has written the log's record, while it could still resolve the paths; this adds the result. */
#include "base/raw.h"
#include "policy/describe/families.h"
#include "sandboxd/trace_reader/output.h"
#include "sandboxd/trace_reader/traced_thread.h"

#include <stdio.h>

#define EXACT_INTEGER_LIMIT (1L << 53)

static void print_result(struct text *text, int64_t result)
{
	if (raw_failed(result)) {
		text_string(text, "-1,\"error\":\"");
		family_print(text, FAMILY_ERRNO, -result);
		text_char(text, '"');
	} else if (result >= EXACT_INTEGER_LIMIT || result <= -EXACT_INTEGER_LIMIT) {
		text_format(text, "\"0x%lx\"", result);
	} else {
		text_decimal(text, result);
	}
}

static void leave(struct traced_thread *thread, enum event_kind how)
{
	if (!thread->text_length || thread->text[0] != '{') {
		fprintf(stderr, "detox trace: process %d had no memory for the record of a %s\n", thread->pid,
		        call_spelling(thread->call.entry->call)->name);
		return;
	}
	output_bytes(thread->text, thread->text_length);

	struct text *text = output_text();

	if (thread->call.entry->in_vdso)
		text_string(text, ",\"vdso\":true");
	text_string(text, ",\"result\":");
	if (how == EVENT_RETURN)
		print_result(text, thread->call.result->value);
	else
		text_string(text, how == EVENT_RESTART ? "null,\"error\":\"ERESTARTSYS\"" : "null");
	text_string(text, "}\n");
}

const struct format format_json = {.leave = leave};
