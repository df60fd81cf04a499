#include "policy/tools/syntax/control_characters.h"

#include "base/text.h"

#include <string.h>
#include <unistd.h>

#define ESCAPE_LENGTH 4
#define CHUNK 1024

static bool is_c1(char byte)
{
	return (uint8_t)byte >= 0x80 && (uint8_t)byte <= 0x9f;
}

/* Whether a byte is part of a longer character in UTF-8. If it is not, a terminal reads it as a character itself. */
static bool continues_character(const char *bytes, size_t at)
{
	static const uint8_t least_lead[] = {0xc2, 0xe0, 0xf0};

	for (size_t back = 1; back <= COUNT(least_lead) && back <= at; back++)
		if ((bytes[at - back] & 0xc0) != 0x80)
			return (uint8_t)bytes[at - back] >= least_lead[back - 1];
	return false;
}

size_t control_length(const char *bytes, size_t length, size_t at)
{
	if (bytes[at] == '\xc2' && at + 1 < length && is_c1(bytes[at + 1]))
		return 2;
	return (uint8_t)bytes[at] < ' ' || bytes[at] == '\x7f' || (is_c1(bytes[at]) && !continues_character(bytes, at));
}

/* Adds the bytes from `at` on while there is room, and returns where it stopped. */
static size_t add_escaped(struct text *text, const char *bytes, size_t length, size_t at, bool keeps_layout)
{
	while (at < length && text->size - text->length > 2 * ESCAPE_LENGTH) {
		bool is_layout = keeps_layout && (bytes[at] == '\n' || bytes[at] == '\t');
		size_t control = is_layout ? 0 : control_length(bytes, length, at);

		if (!control)
			text_char(text, bytes[at++]);
		for (; control; control--)
			text_format(text, "\\x%02x", (uint8_t)bytes[at++]);
	}
	return at;
}

void put_escaped(FILE *stream, const char *bytes, size_t length)
{
	for (size_t at = 0; at < length;) {
		char buffer[CHUNK];
		struct text text = TEXT_OVER(buffer);

		at = add_escaped(&text, bytes, length, at, false);
		fputs(buffer, stream);
	}
}

const char *escaped_copy(struct workspace *workspace, const char *string)
{
	size_t length = strlen(string), size = ESCAPE_LENGTH * (length + 3);
	struct text text = text_over(workspace_take(workspace, size), size);

	add_escaped(&text, string, length, 0, false);
	return text.bytes;
}

static ssize_t write_escaped(void *original, const char *bytes, size_t length)
{
	for (size_t at = 0; at < length;) {
		char buffer[CHUNK];
		struct text text = TEXT_OVER(buffer);

		at = add_escaped(&text, bytes, length, at, true);
		if (fputs(buffer, original) == EOF)
			return 0;
	}
	return (ssize_t)length;
}

void escape_stderr(void)
{
	FILE *filter = fopencookie(stderr, "w", (cookie_io_functions_t){.write = write_escaped});

	if (filter && setvbuf(filter, NULL, _IONBF, 0) == 0)
		stderr = filter;
}
