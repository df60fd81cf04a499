/* One record of a log or of a trace, as read back from its JSON line. A log is no more trusted than its program. */
#pragma once

#include "policy/tools/authoring/json.h"
#include "policy/tools/authoring/resolved_call.h"

struct log_record {
	struct resolved_call call;
	uint32_t pid, tid;
	const char *verdict, *rule;
	const char *error; /* how a traced call failed, or NULL */
	uint64_t result;   /* of a traced call; 0 if it is negative */
	/* Only the log that `detox learn` reads has these three; see struct record. */
	uint32_t parent;
	uint64_t capabilities;
	bool catches_reload;
	bool is_traced, is_audited, is_fault;
};

/* Returns what is wrong with the record, or NULL. The result points into both `root` and the workspace. */
const char *log_record_read(struct workspace *workspace, json_object *root, struct log_record *record);
