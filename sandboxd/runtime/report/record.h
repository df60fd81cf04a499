/* A record: one verdict with all that is known of its call. The functions here write it in each format. */
#pragma once

#include "policy/core/eval/eval.h"
#include "sandboxd/runtime/cpu/call_maker.h"

struct record {
	const struct call *call;
	const struct request *request; /* with every copy that could be made, and its paths resolved */
	struct verdict verdict;
	uint64_t ordinal; /* for a rule that injects failures, the number of calls that have reached it; or 0 */
	bool is_argv_cut;
	bool is_audited;            /* a refusal that was not carried out */
	uint32_t dropped;           /* records that the process left out of a flood, just before this one */
	uint32_t lost;              /* records that any process of the run could not write */
	const uint64_t *size_limit; /* the RLIMIT_FSIZE that the call is about to set, or NULL */
	struct text piece;          /* a buffer for a part that must be escaped before it is written */
};

/* The lines of a denial, or of `--log -`. */
void record_print_prose(struct text *text, const struct record *record);
/* One line, in the format of docs/running/logging.md. */
void record_print_json(struct text *text, struct record *record);
/* One datagram for the journal. */
void record_print_journal(struct text *text, struct record *record);

/* The rules that would allow the call, one a line. */
void record_print_suggestion(struct text *text, const struct record *record);
/* "openat", or "syscall_600" for a number that has no name. */
void print_call_name(struct text *text, const struct call *call);
/* The action as a policy spells it: "errno(EACCES)". */
void print_action(struct text *text, struct verdict verdict);
