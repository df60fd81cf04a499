/* One line of a log or of a trace, in the format of docs/logging.md. A log is no more trusted than its program. */
#pragma once

#include "policy/authoring/recorded.h"

struct log_entry {
	struct recorded call;
	uint32_t pid, tid;
	const char *verdict, *rule;
	const char *error; /* how a traced call failed, or NULL */
	bool is_traced, is_audited, is_fault;
	uint64_t dropped;
};

/* Returns what is wrong with the line, or NULL. It may change the line. */
const char *log_entry_parse(struct workspace *workspace, char *line, size_t length, struct log_entry *entry);
