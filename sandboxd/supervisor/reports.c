#include "sandboxd/supervisor/reports.h"

#include "base/raw.h"
#include "sandboxd/records/allowance.h"
#include "sandboxd/records/destinations.h"
#include "sandboxd/records/fingerprint.h"
#include "sandboxd/supervisor/claimed_verdict.h"
#include "sandboxd/supervisor/likeness.h"
#include "sandboxd/supervisor/log_writer.h"

#include <linux/limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* As multiples of the runtime's own limit, which native code can skip. Processes whose PIDs collide share one. */
#define PROCESS_ALLOWANCE 2
#define RUN_ALLOWANCE 20
#define PROCESS_BUCKETS 256

struct allowances {
	uint64_t run, processes[PROCESS_BUCKETS];
};

/* A process's last record has allowances of its own, so that a flood of others cannot crowd it out. */
static struct allowances for_records, for_last_records, for_syslog;

/* Records that were not written, and that no process has counted. */
static _Atomic uint64_t uncounted;

static bool admits(struct allowances *allowances, const struct caller *caller)
{
	return allowance_take(&allowances->processes[(unsigned)caller->sender.pid % PROCESS_BUCKETS],
	                      PROCESS_ALLOWANCE) &&
	       allowance_take(&allowances->run, RUN_ALLOWANCE);
}

/* The runtime has escaped the text already, unless it is hostile. So backslashes are left as they are. */
static const char *printable(struct text *text, const struct caller *caller, enum report_key key)
{
	const char *claimed = packet_string(&caller->request, PART_REPORT, key) ?: "?";

	for (; *claimed && !text->cut; claimed++) {
		if (*claimed >= ' ' && *claimed <= '~')
			text_char(text, *claimed);
		else
			text_escaped(text, claimed, 1);
	}
	return text->bytes;
}

/* The thread's ID is a claim, unless the kernel knows it as one of this process. */
static int attested_thread(const struct caller *caller)
{
	char name[64];
	struct text text = TEXT_OVER(name);

	text_format(&text, "%d/task/%d", caller->task.process, caller->task.thread);
	return RAW(faccessat, supervisor.proc, name, F_OK) == 0 ? caller->task.thread : caller->task.process;
}

/* What passes between the worker and the part of its work that is done as the caller. It lies in caller->output. */
struct draft {
	struct hearing hearing;
	bool is_founded;
	struct record record;
};

static struct draft *draft_of(struct caller *caller)
{
	return (struct draft *)caller->output;
}

/* Paths are resolved with the caller's rights and root, but the record is written with the supervisor's. */
static void gather_as_caller(struct caller *caller)
{
	struct draft *draft = draft_of(caller);
	struct hearing *hearing = &draft->hearing;

	draft->is_founded = hear_claim(hearing);
	if (draft->is_founded)
		draft->record = record_gather(hearing->workspace, &caller->task, &hearing->call, hearing->judged);
}

static void complete(struct record *record, const struct hearing *hearing)
{
	struct caller *caller = hearing->caller;
	const struct test *timing =
	        rule_timing(supervisor.policy, image_rule(supervisor.policy, hearing->verdict.rule));
	struct text site = TEXT_OVER(hearing->workspace->site), frame = TEXT_OVER(hearing->workspace->caller);

	record->settings = supervisor.given.settings;
	record->verdict = hearing->verdict;
	record->ordinal = timing ? caller->witness.turn(&caller->witness, (uint32_t)timing->value).ordinal : 0;
	record->is_argv_cut |= hearing->claim.is_argv_cut && record->request->argv;
	record->fired = caller->witness.fired;
	record->dropped = hearing->claim.dropped;
	record->lost = hearing->claim.lost;
	record->source = (struct record_source){.process = caller->task.process,
	                                        .thread = attested_thread(caller),
	                                        .user = caller->task.user(&caller->task),
	                                        .program = caller->witness.program,
	                                        .site = printable(&site, caller, REPORT_SITE),
	                                        .caller = printable(&frame, caller, REPORT_CALLER),
	                                        .in_loader = caller->witness.in_loader};
	clock_gettime(CLOCK_REALTIME, &record->source.time);
}

static int put_in_syslog(const struct record *record, struct text *text)
{
	record_print_prose(text, record);
	return text->length ? write_to_syslog(record->settings, text) : 0;
}

static int put_in_log(struct record *record, struct text *text)
{
	const struct settings *settings = record->settings;

	if (settings->log != LOG_TO_FILE && settings->log != LOG_TO_JOURNAL)
		return -EBADF;

	uint64_t carried = atomic_exchange(&uncounted, 0);

	record->lost = (uint32_t)smaller(record->lost + carried, UINT32_MAX);
	if (record->verdict.action == ACTION_ALLOW && !record->dropped && !record->lost)
		return 0;
	(settings->log == LOG_TO_JOURNAL ? record_print_journal : record_print_json)(text, record);

	int error = write_to_log(settings, supervisor.given.log, text);

	if (error)
		uncounted += carried;
	return error;
}

static int make_record(struct caller *caller, const struct record_claim *claim)
{
	struct record_workspace *workspace = malloc(sizeof *workspace);
	struct draft *draft = draft_of(caller);

	if (!workspace)
		return -ENOMEM;
	*draft = (struct draft){.hearing = {.caller = caller, .claim = *claim, .workspace = workspace}};

	int error = likeness_run(caller, 0, gather_as_caller) ?: draft->is_founded ? 0 : RECORD_UNFOUNDED;
	struct text text = TEXT_OVER(workspace->line);

	if (!error) {
		complete(&draft->record, &draft->hearing);
		error = claim->is_for_syslog ? put_in_syslog(&draft->record, &text) : put_in_log(&draft->record, &text);
	}
	free(workspace);
	return error;
}

void serve_record(struct caller *caller)
{
	const struct part *part = packet_find(&caller->request, PART_REPORT, REPORT_CLAIM);

	if (!part || part->size != sizeof(struct record_claim) ||
	    strnlen(caller->witness.program, PATH_MAX) == PATH_MAX) {
		caller_reply(caller, -EINVAL);
		return;
	}

	const struct record_claim *claim = part_bytes(part);
	bool is_last = claim->action == ACTION_DENY || claim->action == ACTION_ALLOW;
	bool is_admitted = admits(claim->is_for_syslog ? &for_syslog
	                          : is_last            ? &for_last_records
	                                               : &for_records,
	                          caller);
	int error = is_admitted ? make_record(caller, claim) : RECORD_FLOODED;
	bool hears_reply = packet_descriptor(&caller->request, LENT_REPLY) >= 0;

	/* A process counts its own failures, if it hears of them. It is not trusted to count its own flood. */
	if (error && !claim->is_for_syslog && (!is_admitted || !hears_reply))
		uncounted += (uint64_t)claim->dropped + claim->lost + (claim->action != ACTION_ALLOW);
	caller_reply(caller, error);
}

/* The line starts as no record's does, and the process cannot start another. */
void serve_message(struct caller *caller)
{
	char line[SYSLOG_LIMIT];
	/* The newline always fits. */
	struct text text = text_over(line, sizeof line - 1);

	text_format(&text, "detox: process %d says: ", caller->sender.pid);
	printable(&text, caller, REPORT_MESSAGE);
	line[text.length++] = '\n';
	caller_reply(caller,
	             admits(&for_syslog, caller) ? write_to_syslog(supervisor.given.settings, &text) : RECORD_FLOODED);
}

/* Native code could claim a kind in advance, but it could as well leave the message out. */
void serve_kind(struct caller *caller)
{
	static struct fingerprints seen;

	caller_reply(caller, fingerprint_was_seen(&seen, caller_header(caller)->arguments[0] | 1));
}
