/*
 * A record: one verdict with all that is known of its call. The functions here write it in each format. They know
 * nothing but the record, so the runtime and the supervisor write the same text.
 */
#pragma once

#include "policy/core/eval/eval.h"
#include "sandboxd/abi/settings.h"
#include "sandboxd/monitor/call.h"

#include <time.h>

#define RECORD_ARGV_COUNT 1024
#define RECORD_ARGV_SIZE (32 << 10)
#define RECORD_PLACE_SIZE 8192 /* for the text of a site or a caller */

/* Who made the call, from where, and when. */
struct record_source {
	int process, thread;
	uint32_t user;
	struct timespec time;
	const char *program;
	const char *site, *caller; /* in printable ASCII */
	bool in_loader;
};

struct record {
	const struct settings *settings;
	struct record_source source;
	const struct call *call;
	const struct request *request; /* with every copy that could be made, and its paths resolved */
	struct verdict verdict;
	uint64_t ordinal; /* for a rule that injects failures, the number of calls that have reached it; or 0 */
	unsigned fired;   /* the triggers of `until` that have fired in the process */
	/* Only for `detox learn`. */
	struct {
		int parent;            /* the parent process, or 0 */
		bool catches_reload;   /* the call sets a handler for a signal that usually asks for a reload */
		uint64_t capabilities; /* the call has failed without each of these */
	} observed;
	bool is_argv_cut;
	bool is_datagram;           /* it binds or connects a UDP socket; false if that was not asked */
	bool is_audited;            /* a refusal that was not carried out */
	uint32_t dropped;           /* records that the process left out of a flood, just before this one */
	uint32_t lost;              /* records that any process of the run could not write */
	const uint64_t *size_limit; /* the RLIMIT_FSIZE that the call is about to set, or NULL */
	struct text piece;          /* a buffer for a part that must be escaped before it is written */
};

/* Too large for a thread's stack. A byte grows to six at most when escaped, so `line` holds any record whole. */
struct record_workspace {
	struct request request;
	struct request judged; /* under the full floor, where the call is read and judged once more */
	_Alignas(16) char argv[(ARGV_SPARE + RECORD_ARGV_COUNT + 2) * sizeof(char *) + RECORD_ARGV_SIZE];
	char site[RECORD_PLACE_SIZE], caller[RECORD_PLACE_SIZE];
	char piece[64 << 10];
	_Alignas(16) char line[768 << 10];
};

/*
 * Starts the record of a task's call, in the workspace. `judged` may be NULL or lack copies; what it lacks is read now.
 * A call with a bad pointer, or a path that cannot be resolved, is recorded with what there is of it.
 */
struct record record_gather(struct record_workspace *workspace, const struct task *task, const struct call *call,
                            const struct request *judged);

/* The lines of a denial, or of `--log -`. */
void record_print_prose(struct text *text, const struct record *record);
/* One line, in the format of docs/running/logging.md. */
void record_print_json(struct text *text, struct record *record);
/* One datagram for the journal. */
void record_print_journal(struct text *text, struct record *record);

/* The rules that would allow the call, one a line. */
void record_print_suggestion(struct text *text, const struct record *record);
/* "openat", or "syscall_600" for a number that has no name. */
void record_print_call_name(struct text *text, const struct call *call);
/* The action as a policy spells it: "errno(EACCES)". */
void record_print_action(struct text *text, struct verdict verdict);
