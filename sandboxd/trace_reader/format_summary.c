/* -c: how often each call returned, how often it failed, and how long it took by the wall clock. */
#include "base/raw.h"
#include "sandboxd/trace_reader/output.h"
#include "sandboxd/trace_reader/traced_thread.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RULE "------ ----------- ----------- --------- --------- ----------------\n"

struct tally {
	const char *name;
	uint64_t calls, errors, nanoseconds;
};

static struct tally tallies[CALL_COUNT], total;

static void count(struct tally *tally, const struct traced_call *call, bool failed)
{
	tally->calls++;
	tally->errors += failed;
	if (call->result && call->result->nanoseconds > call->entry->nanoseconds)
		tally->nanoseconds += call->result->nanoseconds - call->entry->nanoseconds;
}

static void leave(struct traced_thread *thread, enum event_kind how)
{
	enum call_id call = thread->call.entry->call;
	bool failed = how == EVENT_RESTART || (how == EVENT_RETURN && raw_failed(thread->call.result->value));

	if (how == EVENT_NO_RETURN && call != CALL_rt_sigreturn)
		return;
	tallies[call].name = call == CALL_UNKNOWN ? "unknown" : call_spelling(call)->name;
	count(&tallies[call], &thread->call, failed);
	count(&total, &thread->call, failed);
}

static int longest_first(const void *left, const void *right)
{
	const struct tally *first = left, *second = right;

	return (first->nanoseconds < second->nanoseconds) - (first->nanoseconds > second->nanoseconds);
}

static void print_row(const struct tally *tally, const char *name)
{
	char errors[24] = "", row[160];

	if (tally->errors)
		snprintf(errors, sizeof errors, "%lu", tally->errors);
	snprintf(row, sizeof row, "%6.2f %11.6f %11lu %9lu %9s %s\n",
	         100.0 * (double)tally->nanoseconds / (double)larger(total.nanoseconds, 1),
	         (double)tally->nanoseconds / 1e9, tally->nanoseconds / 1000 / larger(tally->calls, 1), tally->calls,
	         errors, name);
	text_string(output_text(), row);
}

static void print_table(void)
{
	qsort(tallies, COUNT(tallies), sizeof *tallies, longest_first);
	text_string(output_text(), "% time     seconds  usecs/call     calls    errors syscall\n" RULE);
	for (const struct tally *tally = tallies; tally < tallies + COUNT(tallies); tally++)
		if (tally->calls)
			print_row(tally, tally->name);
	text_string(output_text(), RULE);
	print_row(&total, "total");
}

static void print_object(void)
{
	const char *separator = "";

	text_string(output_text(), "{\"version\":1,\"summary\":{");
	for (const struct tally *tally = tallies; tally < tallies + COUNT(tallies); tally++) {
		if (!tally->calls)
			continue;
		text_format(output_text(), "%s\"%s\":{\"calls\":%lu,\"errors\":%lu,\"nanoseconds\":%lu}", separator,
		            tally->name, tally->calls, tally->errors, tally->nanoseconds);
		separator = ",";
	}
	text_string(output_text(), "}}\n");
}

const struct format format_summary = {.leave = leave, .finish = print_table};
const struct format format_summary_json = {.leave = leave, .finish = print_object};
