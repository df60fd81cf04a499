#include "sandboxd/runtime/report/report.h"

#include "base/raw.h"
#include "policy/core/eval/image.h"
#include "policy/core/eval/refusal.h"
#include "policy/describe/call.h"
#include "sandboxd/monitor/monitor.h"
#include "sandboxd/records/record.h"
#include "sandboxd/runtime/callers/callers.h"
#include "sandboxd/runtime/code/objects.h"
#include "sandboxd/runtime/descriptors/socket_option.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/output/message.h"
#include "sandboxd/runtime/output/streams.h"
#include "sandboxd/runtime/report/capability_notice.h"
#include "sandboxd/runtime/report/flood.h"
#include "sandboxd/runtime/report/hints.h"
#include "sandboxd/runtime/report/kinds.h"
#include "sandboxd/runtime/report/losses.h"
#include "sandboxd/runtime/report/submit.h"
#include "sandboxd/runtime/threads/addon.h"

#include <errno.h>

enum delivery {
	DELIVERED_TO_STDERR,
	DELIVERED_TO_SYSLOG,
	DELIVERED_PAST_STDERR, /* stderr has stalled, so its reader will find a gap even if syslog took the text */
	DELIVERED_NOWHERE,
};

/* Kept between records. A thread that takes it leaves NULL, so another thread maps a new one and never waits. */
static struct record_workspace *idle_workspace;

static struct record_workspace *take_workspace(void)
{
	struct record_workspace *workspace = __atomic_exchange_n(&idle_workspace, NULL, __ATOMIC_ACQUIRE);
	return workspace ? workspace : memory_map(sizeof *workspace);
}

static void return_workspace(struct record_workspace *workspace)
{
	struct record_workspace *other = __atomic_exchange_n(&idle_workspace, workspace, __ATOMIC_ACQ_REL);
	if (other)
		memory_unmap(other, sizeof *other);
}

/* This tells a resolver's preparations from real uses. The floor grants the call only where there is a resolver. */
static bool is_on_datagram_socket(const struct request *request)
{
	return (sandbox.settings->audit || sandbox.policy->uses_resolver) &&
	       (request->call == CALL_connect || request->call == CALL_bind) && address_is_inet(&request->address) &&
	       socket_has_option((int)request->arguments[0], SO_TYPE, SOCK_DGRAM);
}

static struct record gather(struct record_workspace *workspace, const struct call *call, const struct request *judged)
{
	struct record record = record_gather(workspace, call->monitor->task, call, judged);

	record.settings = sandbox.settings;
	record.is_datagram = is_on_datagram_socket(record.request);
	return record;
}

/* It walks the stack, so it is left until the record is sure to be written. */
static void name_source(struct record_workspace *workspace, struct record *record)
{
	struct text site = TEXT_OVER(workspace->site), caller = TEXT_OVER(workspace->caller);

	callers_print_site(&site, record->call);
	callers_print_caller(&caller, record->call);
	record->source = (struct record_source){.process = (int)RAW(getpid),
	                                        .thread = (int)RAW(gettid),
	                                        .user = (uint32_t)RAW(geteuid),
	                                        .program = sandbox.program,
	                                        .site = site.bytes,
	                                        .caller = caller.bytes,
	                                        .in_loader = objects_in_loader(record->call->site)};
	RAW(clock_gettime, CLOCK_REALTIME, &record->source.time);
}

/* Once records have been lost, no process waits for the reader again until it has taken one. */
static enum patience patience_for(const struct record *record)
{
	return record->lost ? WAIT_NEVER : WAIT_BRIEFLY;
}

/*
 * Puts back the counts that the record carried, for the next one. A record with the verdict `allow` exists only to
 * carry counts, and so is not counted itself.
 */
static void count_as_lost(const struct record *record)
{
	losses_add(record->lost + (record->verdict.action != ACTION_ALLOW));
	if (record->dropped)
		flood_count(record->dropped);
}

static bool is_fatal(const struct record *record)
{
	return record->verdict.action == ACTION_DENY && !record->is_audited;
}

static enum delivery write_prose(struct record_workspace *workspace, const struct record *record,
                                 enum patience patience)
{
	struct text prose = TEXT_OVER(workspace->line);

	record_print_prose(&prose, record);

	int error = prose.length ? output_stderr(&prose, patience) : 0;

	if (!error)
		return DELIVERED_TO_STDERR;

	int unsent = sandbox.settings->is_supervised ? submit_record(workspace, record, true) : output_syslog(&prose);

	return error == -EAGAIN ? DELIVERED_PAST_STDERR : unsent ? DELIVERED_NOWHERE : DELIVERED_TO_SYSLOG;
}

static void write_as_message(struct record_workspace *workspace, struct record *record)
{
	enum delivery delivery = write_prose(workspace, record, is_fatal(record) ? WAIT_BRIEFLY : patience_for(record));

	if (delivery == DELIVERED_PAST_STDERR || delivery == DELIVERED_NOWHERE)
		count_as_lost(record);
	if (is_fatal(record) && delivery != DELIVERED_TO_STDERR)
		output_linger();
}

static int put_in_log(struct record_workspace *workspace, struct record *record, bool is_journal)
{
	struct text text = TEXT_OVER(workspace->line);

	if (!sandbox.settings->is_supervised) {
		(is_journal ? record_print_journal : record_print_json)(&text, record);
		return (is_journal ? output_journal : output_record)(&text, patience_for(record));
	}

	int error = submit_record(workspace, record, false);

	/* The policy does not permit the call that was to carry the counts. They must outlast it if it is an exec. */
	if (error == RECORD_UNFOUNDED && record->verdict.action == ACTION_ALLOW) {
		losses_add(record->dropped + record->lost);
		return 0;
	}
	return error == RECORD_FLOODED ? 0 : error;
}

static void write_to_log(struct record_workspace *workspace, struct record *record)
{
	bool is_journal = sandbox.settings->log == LOG_TO_JOURNAL, wants_prose = is_fatal(record);
	int error = put_in_log(workspace, record, is_journal);
	bool by_datagram = is_journal && !error;

	/* `detox learn` has ended, and has said that the rest is not learned. */
	if (error == -EPIPE && sandbox.settings->learns)
		return;
	if (error)
		count_as_lost(record);
	if (error && record->verdict.action == ACTION_ALLOW) {
		wants_prose = record->dropped || losses_concern_this_process();
	} else if (error) {
		losses_announce(error);
		/* An audit's findings are worth a message if the journal is down. */
		wants_prose |= is_journal && record->is_audited;
		record->lost = record->dropped = 0;
	} else if (is_journal) {
		wants_prose &= !output_message_goes_to_journal();
	}
	if (wants_prose)
		by_datagram |= write_prose(workspace, record, is_fatal(record) ? WAIT_BRIEFLY : patience_for(record)) !=
		               DELIVERED_TO_STDERR;
	if (is_fatal(record) && by_datagram)
		output_linger();
}

static void write_record(struct record_workspace *workspace, struct record *record)
{
	name_source(workspace, record);
	if (sandbox.settings->log == LOG_TO_FILE || sandbox.settings->log == LOG_TO_JOURNAL)
		write_to_log(workspace, record);
	else
		write_as_message(workspace, record);
}

static void report_without_memory(const struct call *call, struct verdict verdict)
{
	char buffer[64];
	struct text text = TEXT_OVER(buffer);
	record_print_call_name(&text, call);
	text_string(&text, "():");
	record_print_action(&text, verdict);
	if (verdict.action != ACTION_ALLOW && sandbox.settings->log != LOG_TO_NOWHERE)
		losses_add(1);
	report_message("%s in process %ld, which has no memory left for a full record", buffer, RAW(getpid));
}

static bool is_answer(struct verdict verdict)
{
	return verdict.action == ACTION_ERRNO || verdict.action == ACTION_RETURN;
}

/* False for a record that only `report:once` asks for, and that is an injected fault or repeats its kind. */
static bool is_news(const struct record *record)
{
	if (!is_answer(record->verdict) || record->is_audited || sandbox.settings->log != LOG_TO_NOWHERE)
		return true;
	return !record->ordinal && kind_is_new(kind_of_refusal(record));
}

static void record_verdict(const struct call *call, const struct request *request, struct verdict verdict)
{
	struct record_workspace *workspace = take_workspace();

	if (!workspace) {
		report_without_memory(call, verdict);
		return;
	}

	struct record record = gather(workspace, call, request);

	record.verdict = verdict;
	record.is_audited = monitor_spares(call->monitor, verdict);
	FOR_EACH_ADDON (addon, annotate)
		addon->annotate(&record);
	if (verdict.action == ACTION_ALLOW || (is_news(&record) && flood_admits(&record))) {
		/* Where every repeat is dropped, one sum at the end says enough. */
		if (verdict.action == ACTION_ALLOW || !sandbox.settings->drops_repeats)
			record.dropped = flood_take_count();
		record.lost = losses_take();
		if (verdict.action != ACTION_ALLOW || record.dropped || record.lost || submit_left_count())
			write_record(workspace, &record);
	}
	return_workspace(workspace);
}

/* For the sake of hints, the monitor also passes on verdicts that nobody has asked to have recorded. */
static bool wants_record(struct verdict verdict, bool is_spared)
{
	return !is_answer(verdict) || is_spared || sandbox.settings->log != LOG_TO_NOWHERE ||
	       (sandbox.policy->settings.reports_refusals && verdict_is_refusal(verdict));
}

static bool is_skipped(struct verdict verdict)
{
	return sandbox.settings->skips_enoent && verdict.action == ACTION_ERRNO && verdict.result == -ENOENT &&
	       !verdict_is_refusal(verdict) && !rule_timing(sandbox.policy, image_rule(sandbox.policy, verdict.rule));
}

static void give_hint(const struct call *call, const struct request *request, struct verdict verdict)
{
	struct record_workspace *workspace = take_workspace();

	if (!workspace)
		return;

	struct record record = gather(workspace, call, request);

	record.verdict = verdict;
	hint_refusal(workspace, &record);
	return_workspace(workspace);
}

void report_verdict(const struct call *call, const struct request *request, struct verdict verdict)
{
	if (wants_record(verdict, monitor_spares(call->monitor, verdict)) && !is_skipped(verdict))
		record_verdict(call, request, verdict);
	if (hint_is_wanted(verdict, request))
		give_hint(call, request, verdict);
}

void report_print_record(const struct call *call, void (*take)(const struct text *record))
{
	struct record_workspace *workspace = take_workspace();
	if (!workspace)
		return;
	struct record record = gather(workspace, call, NULL);
	struct text line = TEXT_OVER(workspace->line);

	record.verdict = policy_plan(sandbox.policy, call->id)->verdict;
	name_source(workspace, &record);
	record_print_json(&line, &record);
	take(&line);
	return_workspace(workspace);
}

/* Warns before the limit is set, since afterwards the process may have nowhere left to say that it loses records. */
static void report_size_limit(const struct call *call, uint64_t limit)
{
	struct record_workspace *workspace = take_workspace();

	if (workspace) {
		struct record record = gather(workspace, call, NULL);

		record.verdict.action = ACTION_ALLOW;
		record.size_limit = &limit;
		write_record(workspace, &record);
		return_workspace(workspace);
	}
	report_message(
	        "process %ld sets RLIMIT_FSIZE to %lu bytes; records that would pass that size in the log are lost",
	        RAW(getpid), limit);
}

/* No line of the policy shows why such a tracer gets EPERM. */
static bool refuses_tracing_unasked(enum call_id call)
{
	const struct plan *plan = policy_plan(sandbox.policy, call);

	return call == CALL_ptrace && plan->settled && sandbox.policy->settings.implies_escapes &&
	       image_rule(sandbox.policy, plan->verdict.rule)->origin == ORIGIN_ESCAPES && !sandbox.settings->audit;
}

static void explain_refused_tracing(void)
{
	static uint32_t is_said;

	if (!__atomic_exchange_n(&is_said, true, __ATOMIC_RELAXED))
		report_message("refused ptrace, which could get round the policy's rules on paths or addresses; "
		               "the rule ptrace():allow permits it");
}

bool report_watches(enum call_id call)
{
	return losses_can_follow(call) || refuses_tracing_unasked(call) || capability_notice_watches(call);
}

void report_before(const struct call *call)
{
	bool leaves = call->id == CALL_exit_group || call->id == CALL_execve || call->id == CALL_execveat;
	uint64_t limit;

	if (call->id == CALL_ptrace && refuses_tracing_unasked(call->id))
		explain_refused_tracing();
	if (losses_will_follow(call, &limit))
		report_size_limit(call, limit);
	if (leaves && (flood_has_count() || submit_left_count() || losses_are_pending()))
		report_verdict(call, NULL, (struct verdict){.action = ACTION_ALLOW});
}
