/* Splits a log into lines, and recovers the record that follows a cut-off one. */
#include "policy/tools/authoring/log_reader.h"

#include <stdlib.h>

#define LINE_LIMIT (1 << 20) /* more than the runtime can write */
#define COMPLAINT_LIMIT 20
#define RECORD_START "{\"version\":"

bool log_open(struct log_reader *reader, const char *name)
{
	*reader = (struct log_reader){.name = name, .buffer = malloc(LINE_LIMIT + 1)};
	if (reader->buffer)
		reader->stream = strcmp(name, "-") == 0 ? stdin : fopen(name, "re");
	if (!reader->stream)
		fprintf(stderr, "detox: cannot read %s: %m\n", name);
	return reader->stream;
}

static void complain(struct log_reader *reader, const char *problem)
{
	if (++reader->damaged <= COMPLAINT_LIMIT)
		fprintf(stderr, "%s:%lu: %s; skipped\n", reader->name, reader->line, problem);
}

/* Keeps as much as fits, without the line break. -1 at the end. */
static long read_line(struct log_reader *reader)
{
	long length = 0;
	int byte;

	while ((byte = getc_unlocked(reader->stream)) != EOF && byte != '\n')
		if (length < LINE_LIMIT)
			reader->buffer[length++] = (char)byte;
	reader->buffer[length] = '\0';
	reader->line++;
	return byte == EOF && !length ? -1 : length;
}

static bool parse(struct log_reader *reader, char *line, size_t length, struct log_record *record)
{
	struct json_failure failure;

	json_object_put(reader->json);
	reader->json = json_parse(line, length, JSON_TOKENER_VALIDATE_UTF8, &failure);
	/* Any record can carry these counts, even one that is skipped, such as that of a hook. */
	reader->dropped += json_object_get_uint64(json_member(reader->json, "dropped"));
	reader->lost += json_object_get_uint64(json_member(reader->json, "lost"));
	workspace_free(&reader->scratch);
	reader->scratch = (struct workspace){0};
	if (setjmp(reader->scratch.exhausted)) {
		complain(reader, "this line needs too much memory");
		return false;
	}

	const char *problem = reader->json ? log_record_read(&reader->scratch, reader->json, record)
	                                   : "this line is damaged or cut off";
	if (problem)
		complain(reader, problem);
	return !problem;
}

/*
 * Where a write was cut off, another process's record follows on the same line. RECORD_START cannot occur inside a JSON
 * string, where its quotes would be escaped.
 */
static char *last_record(char *line, size_t length)
{
	char *end = line + length;

	for (char *next; (next = memmem(line + 1, end - line - 1, RECORD_START, strlen(RECORD_START)));)
		line = next;
	return line;
}

bool log_next(struct log_reader *reader, struct log_record *record)
{
	for (long length; (length = read_line(reader)) >= 0;) {
		char *line = reader->buffer;

		if (strspn(line, " \t\r") == (size_t)length)
			continue;

		char *last = last_record(line, length);
		if (parse(reader, line, length, record) ||
		    (last != line && parse(reader, last, line + length - last, record))) {
			reader->records++;
			return true;
		}
	}
	if (ferror(reader->stream))
		complain(reader, "the rest cannot be read");
	if (reader->damaged > COMPLAINT_LIMIT)
		fprintf(stderr, "%s: %lu more lines were skipped\n", reader->name, reader->damaged - COMPLAINT_LIMIT);
	return false;
}

void log_tell_of_missing(const struct log_reader *reader, const char *command, const char *consequence)
{
	if (reader->dropped)
		fprintf(stderr, "detox %s: the run dropped %lu records, which %s\n", command, reader->dropped,
		        consequence);
	if (reader->lost)
		fprintf(stderr, "detox %s: %lu of them were lost because the log could not be written\n", command,
		        reader->lost);
}

void log_close(struct log_reader *reader)
{
	if (reader->stream && reader->stream != stdin)
		fclose(reader->stream);
	json_object_put(reader->json);
	workspace_free(&reader->scratch);
	free(reader->buffer);
}
