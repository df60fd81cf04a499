#include "policy/tools/syntax/diagnostics.h"

#include "policy/tools/syntax/control_characters.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ERROR_LIMIT 200
#define WARNING_LIMIT 1000
#define NAME_LIMIT 48
#define SHOWN_BEFORE_CARET 100
#define SHOWN_AFTER_CARET 60

static void add(struct workspace *workspace, struct location location, bool is_error, const char *message)
{
	const char *copy = workspace_copy(workspace, message, strlen(message));
	uint32_t order = workspace->diagnostics.count;

	*VECTOR_ADD(workspace, &workspace->diagnostics, struct diagnostic) =
	        (struct diagnostic){location, copy, is_error, order};
	++*(is_error ? &workspace->error_count : &workspace->warning_count);
}

static PRINTF_LIKE(4, 0) void add_formatted(struct workspace *workspace, struct location location, bool is_error,
                                            const char *format, va_list arguments)
{
	const struct diagnostic *all = workspace->diagnostics.items;
	uint32_t count = workspace->diagnostics.count;
	char message[1024];

	vsnprintf(message, sizeof message, format, arguments);
	/* A rule that stands for several operations would say the same for each. */
	if (count && memcmp(&all[count - 1].location, &location, sizeof location) == 0 &&
	    strcmp(all[count - 1].message, message) == 0)
		return;
	add(workspace, location, is_error, message);
}

void error_at(struct workspace *workspace, struct location location, const char *format, ...)
{
	va_list arguments;

	if (workspace->halted || workspace->muted)
		return;
	if (workspace->error_count == ERROR_LIMIT) {
		limit_at(workspace, location, "more than %d errors; stopping here", ERROR_LIMIT);
		return;
	}
	va_start(arguments, format);
	add_formatted(workspace, location, true, format, arguments);
	va_end(arguments);
}

void warning_at(struct workspace *workspace, struct location location, const char *format, ...)
{
	va_list arguments;

	if (!workspace->wants_warnings || location.source->shipped)
		return;
	if (workspace->warning_count == WARNING_LIMIT) {
		add(workspace, location, false, "there are more warnings than are shown");
		workspace->wants_warnings = false;
		return;
	}
	va_start(arguments, format);
	add_formatted(workspace, location, false, format, arguments);
	va_end(arguments);
}

void limit_at(struct workspace *workspace, struct location location, const char *format, ...)
{
	va_list arguments;

	if (workspace->halted)
		return;
	workspace->halted = true;
	va_start(arguments, format);
	add_formatted(workspace, location, true, format, arguments);
	va_end(arguments);
}

/* The fewest insertions, deletions, changes and swaps of neighbours that turn one into the other. */
static unsigned edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	uint8_t cost[NAME_LIMIT + 1][NAME_LIMIT + 1];

	for (size_t i = 0; i <= a_length; i++)
		for (size_t j = 0; j <= b_length; j++) {
			if (i == 0 || j == 0) {
				cost[i][j] = i + j;
				continue;
			}
			int x = tolower((uint8_t)a[i - 1]), y = tolower((uint8_t)b[j - 1]);
			cost[i][j] =
			        smaller(cost[i - 1][j - 1] + (x != y), smaller(cost[i - 1][j], cost[i][j - 1]) + 1);
			if (i > 1 && j > 1 && x == tolower((uint8_t)b[j - 2]) && y == tolower((uint8_t)a[i - 2]))
				cost[i][j] = smaller(cost[i][j], cost[i - 2][j - 2] + 1);
		}
	return cost[a_length][b_length];
}

void nearest_offer(struct nearest *nearest, const char *name)
{
	size_t length = strnlen(nearest->word, NAME_LIMIT + 1), name_length = strlen(name);
	unsigned bound = nearest->best ? nearest->distance : larger(2, length / 3) + 1;

	if (length > NAME_LIMIT || name_length > NAME_LIMIT || length + bound <= name_length ||
	    name_length + bound <= length)
		return;
	unsigned distance = edit_distance(nearest->word, length, name, name_length);
	if (distance < bound) {
		nearest->best = name;
		nearest->distance = distance;
	}
}

void error_unknown(struct workspace *workspace, struct location location, const char *what, struct nearest nearest)
{
	if (nearest.best)
		error_at(workspace, location, "unknown %s '%s'; did you mean '%s'?", what, nearest.word, nearest.best);
	else
		error_at(workspace, location, "unknown %s '%.80s'", what, nearest.word);
}

int choose_name(struct workspace *workspace, struct location location, const char *what, const char *word,
                const char *const *names)
{
	struct nearest nearest = {.word = word};
	const char *choices = "";

	for (int i = 0; names[i]; i++)
		if (strcasecmp(word, names[i]) == 0)
			return i;
	for (int i = 0; names[i]; i++) {
		nearest_offer(&nearest, names[i]);
		choices = workspace_format(workspace, "%s%s%s", choices,
		                           !i             ? ""
		                           : names[i + 1] ? ", "
		                                          : " or ",
		                           names[i]);
	}
	if (nearest.best)
		error_unknown(workspace, location, what, nearest);
	else
		error_at(workspace, location, "unknown %s '%.80s'; expected %s", what, word, choices);
	return -1;
}

static int compare(const void *left, const void *right)
{
	const struct diagnostic *a = left, *b = right;
	int names = strcmp(a->location.source->name, b->location.source->name);

	if (names)
		return names;
	if (a->location.line != b->location.line)
		return a->location.line < b->location.line ? -1 : 1;
	if (a->location.column != b->location.column)
		return a->location.column < b->location.column ? -1 : 1;
	return a->order < b->order ? -1 : 1;
}

void diagnostics_sort(struct workspace *workspace)
{
	if (workspace->diagnostics.count)
		qsort(workspace->diagnostics.items, workspace->diagnostics.count, sizeof(struct diagnostic), compare);
}

/* Prints source text with one character in place of each control character, so that the caret lines up. */
static void put_quoted(FILE *stream, const char *bytes, size_t length)
{
	size_t written = 0;

	for (size_t at = 0; at < length; at++) {
		size_t control = at < written ? 0 : control_length(bytes, length, at);

		if (!control)
			continue;
		fwrite(bytes + written, 1, at - written, stream);
		fputc(bytes[at] == '\t' ? ' ' : '?', stream);
		written = at + control;
	}
	fwrite(bytes + written, 1, length - written, stream);
}

/* stderr escapes control characters, so a colour is written straight to its file descriptor. */
static void set_colour(FILE *stream, const char *sequence)
{
	fflush(stream);
	dprintf(STDERR_FILENO, "%s", sequence);
}

static const char *skip_characters(const char *at, const char *end, size_t count)
{
	for (; count && at < end && *at != '\n'; count--)
		for (int extra = 0; ++at < end && extra < 3 && (*at & 0xc0) == 0x80;)
			extra++;
	return at;
}

/* The start of a line, remembered from one diagnostic to the next so that a large file is read once. */
struct cursor {
	const struct source *source;
	const char *at;
	uint32_t line;
};

static void print_line(FILE *stream, struct cursor *cursor, struct location location)
{
	const char *end = location.source->text + location.source->length;
	size_t before = smaller(location.column - 1, SHOWN_BEFORE_CARET);

	if (cursor->source != location.source)
		*cursor = (struct cursor){location.source, location.source->text, location.source->first_line};
	for (; cursor->line < location.line && cursor->at < end; cursor->at++)
		cursor->line += *cursor->at == '\n';

	const char *start = skip_characters(cursor->at, end, location.column - 1 - before);
	fputs("  ", stream);
	put_quoted(stream, start, skip_characters(start, end, before + SHOWN_AFTER_CARET) - start);
	fprintf(stream, "\n  %*s^\n", (int)before, "");
}

void diagnostics_print(struct workspace *workspace, FILE *stream)
{
	const struct diagnostic *all = workspace->diagnostics.items;
	const char *no_colour = getenv("NO_COLOR");
	bool colour =
	        workspace->diagnostics.count && !(no_colour && *no_colour) && stream == stderr && isatty(STDERR_FILENO);
	struct cursor cursor = {0};

	diagnostics_sort(workspace);
	for (uint32_t i = 0; i < workspace->diagnostics.count; i++) {
		struct location location = all[i].location;

		if (colour)
			set_colour(stream, all[i].is_error ? "\033[1;31m" : "\033[1;33m");
		put_escaped(stream, location.source->name, strlen(location.source->name));
		if (location.line)
			fprintf(stream, ":%u:%u", location.line, location.column);
		fputc(':', stream);
		if (colour)
			set_colour(stream, "\033[m");
		fputs(all[i].is_error ? " " : " warning: ", stream);
		put_escaped(stream, all[i].message, strlen(all[i].message));
		fputc('\n', stream);
		if (location.line)
			print_line(stream, &cursor, location);
	}
}
