/* Reads a log line by line. A line that cannot be used is skipped with a message on stderr, and reading goes on. */
#pragma once

#include "policy/tools/authoring/log_record.h"

struct log_reader {
	const char *name;
	FILE *stream;
	unsigned long line, records, damaged;
	uint64_t dropped; /* records that the log says are missing */
	uint64_t lost;    /* those of them that the run tried to write, and could not */
	char *buffer;
	json_object *json;
	struct workspace scratch;
};

/* "-" is stdin. Says why if it returns false. */
MUST_CHECK bool log_open(struct log_reader *reader, const char *name);
/* The record is valid until the next call. */
MUST_CHECK bool log_next(struct log_reader *reader, struct log_record *record);
/* If records are missing, says so on stderr: "detox COMMAND: the run dropped N records, which CONSEQUENCE". */
void log_tell_of_missing(const struct log_reader *reader, const char *command, const char *consequence);
void log_close(struct log_reader *reader);

/* Whether the log had lines, but not one usable record. */
static inline bool log_is_useless(const struct log_reader *reader)
{
	return reader->damaged && !reader->records;
}
