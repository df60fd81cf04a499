#include "policy/tools/syntax/source.h"

#include "policy/tools/syntax/diagnostics.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <string.h>
#include <unistd.h>

#define READ_SIZE 4096
#define TAB_WIDTH 8

struct source *source_of_text(struct workspace *workspace, const char *name, const char *text, size_t length)
{
	struct source *source = NEW(workspace, struct source);

	*source = (struct source){.name = name, .text = text, .length = length, .first_line = 1};
	return source;
}

static const char *wide_encoding(const char *bytes, size_t length)
{
	if (length >= 4 && (memcmp(bytes, "\xff\xfe\0\0", 4) == 0 || memcmp(bytes, "\0\0\xfe\xff", 4) == 0))
		return "UTF-32";
	if (length >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0))
		return "UTF-16";
	if (length >= 2 && !bytes[0] != !bytes[1])
		return bytes[0] ? "UTF-16LE" : "UTF-16BE";
	return NULL;
}

static bool decode(struct workspace *workspace, struct source *source, const char *encoding)
{
	size_t left = source->length, room = left / 2 * 3;
	char *text = workspace_take(workspace, room + 1), *from = (char *)source->text, *to = text;
	iconv_t converter = iconv_open("UTF-8", encoding);
	bool decoded = converter != (iconv_t)-1 && iconv(converter, &from, &left, &to, &room) != (size_t)-1;

	if (converter != (iconv_t)-1)
		iconv_close(converter);
	if (!decoded)
		error_at(workspace, (struct location){.source = source},
		         "this starts like %s but is not, at byte %zu; save it as UTF-8", encoding,
		         source->length - left);
	source->text = text;
	source->length = to - text;
	return decoded;
}

static void unify_line_ends(struct workspace *workspace, struct source *source)
{
	char *text = workspace_take(workspace, source->length + 1), *to = text;

	for (const char *from = source->text, *end = from + source->length; from < end;) {
		const char *stop = memchr(from, '\r', end - from) ?: end;

		to = mempcpy(to, from, stop - from);
		from = stop + (stop < end);
		if (stop < end && (from == end || *from != '\n'))
			*to++ = '\n';
	}
	source->text = text;
	source->length = to - text;
}

/* YAML forbids tabs as indentation and does not take a no-break space for a space. `to` may be NULL, to measure. */
static size_t plain_spacing(const struct source *source, char *to)
{
	size_t length = 0, line_start = 0;
	bool indenting = true;

	for (const char *at = source->text, *end = at + source->length; at < end; at++) {
		bool no_break = at[0] == '\xc2' && at[1] == '\xa0' && (indenting || at[-1] == ':');
		char c = no_break ? ' ' : *at;

		at += no_break;
		indenting = c == '\n' || (indenting && (c == ' ' || c == '\t' || c == '-'));
		size_t width = indenting && c == '\t' ? TAB_WIDTH - (length - line_start) % TAB_WIDTH : 1;
		if (to)
			memset(to + length, indenting && c == '\t' ? ' ' : c, width);
		length += width;
		if (c == '\n')
			line_start = length;
	}
	return length;
}

static bool is_word(const char *start, size_t length, const char *word)
{
	return length == strlen(word) && strncasecmp(start, word, length) == 0;
}

/* Many lines are the same in both syntaxes, such as "mode: whitelist". The first that is not decides. */
static bool looks_like_yaml(const struct source *source)
{
	for (const char *at = source->text; *(at += strspn(at, " \t\n")); at = strchrnul(at, '\n')) {
		const char *word = at;

		if (*at == '#')
			continue;
		if (strchr("-%{[\"'", *at))
			return true;
		while (isalnum((unsigned char)*at) || *at == '_')
			at++;
		size_t length = at - word;
		at += strspn(at, " \t");
		if (*at != ':')
			return false;
		at += 1 + strspn(at + 1, " \t");
		/* In .pol this list can start with a string, or go on with one on the next line. */
		if (is_word(word, length, "environment") && !strchr("[{&#", *at) &&
		    ((at[-1] == ':' && *at != '\n') || at[strcspn(at, ",\n")] == ','))
			return false;
		if (is_word(word, length, "environment") && *at == '"')
			continue;
		if (is_word(word, length, "rules") || is_word(word, length, "include") ||
		    is_word(word, length, "guards") || (*at && strchr("[{&\"'", *at)))
			return true;
	}
	/* Without a space after the colon, this line is .pol: `detox learn` writes it, whatever the extension. */
	const char *extension = strstr(source->text, "mode:whitelist\n") ? NULL : strrchr(source->name, '.');
	return extension && (strcasecmp(extension, ".yaml") == 0 || strcasecmp(extension, ".yml") == 0);
}

struct source *source_of_bytes(struct workspace *workspace, const char *name, const char *bytes, size_t length)
{
	struct source *source = source_of_text(workspace, name, bytes, length);
	const char *encoding = wide_encoding(bytes, length);

	workspace->source_bytes += length;
	if (workspace->source_bytes > SOURCE_LIMIT) {
		limit_at(workspace, (struct location){.source = source}, "the policy is larger than %d MiB",
		         SOURCE_LIMIT >> 20);
		return NULL;
	}
	if (encoding && !decode(workspace, source, encoding))
		return NULL;
	if (source->length >= 3 && memcmp(source->text, "\xef\xbb\xbf", 3) == 0) {
		source->text += 3;
		source->length -= 3;
	}
	unify_line_ends(workspace, source);

	source->is_yaml = looks_like_yaml(source);
	source->has_tabs = memchr(source->text, '\t', source->length);
	if (source->is_yaml && (source->has_tabs || memchr(source->text, '\xa0', source->length))) {
		char *text = workspace_take(workspace, plain_spacing(source, NULL) + 1);

		source->length = plain_spacing(source, text);
		source->text = text;
	}
	return source;
}

struct source *source_read(struct workspace *workspace, const char *name, int fd)
{
	struct vector *bytes = NEW(workspace, struct vector);
	ssize_t got;

	do {
		size_t size = larger(READ_SIZE, bytes->count / 4);

		got = TEMP_FAILURE_RETRY(read(fd, vector_add(workspace, bytes, 1, size), size));
		if (got < 0) {
			error_at(workspace, (struct location){.source = source_of_text(workspace, name, "", 0)},
			         "cannot read the policy: %s", strerror(errno));
			return NULL;
		}
		bytes->count -= size - got;
	} while (got > 0 && bytes->count <= SOURCE_LIMIT);
	return source_of_bytes(workspace, name, bytes->items, bytes->count);
}
