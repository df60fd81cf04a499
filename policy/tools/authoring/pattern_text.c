/* Writes a name as a pattern: with wildcards where those match no more than is meant, else as a regular expression. */
#include "policy/describe/call.h"
#include "policy/tools/authoring/draft_steps.h"

#include <ctype.h>

#define WILD_TAIL_LIMIT 200

static struct text text_for(struct workspace *workspace, size_t length)
{
	size_t size = 8 * length + 32;

	return text_over(workspace_take(workspace, size), size);
}

const char *literal_pattern(struct workspace *workspace, const char *prefix, const char *bytes, size_t length)
{
	struct text text = text_for(workspace, strlen(prefix) + length);

	text_format(&text, "\"%s", prefix);
	print_literal(&text, bytes, length);
	text_char(&text, '"');
	return text.bytes;
}

const char *tree_pattern(struct workspace *workspace, const char *directory)
{
	const char *literal = literal_pattern(workspace, "", directory, strcmp(directory, "/") ? strlen(directory) : 0);

	return workspace_format(workspace, "%.*s/*\"", (int)strlen(literal) - 1, literal);
}

static size_t open_length(const struct shape *shape, size_t at)
{
	size_t end = at;

	while (end < shape->length && shape->open[end])
		end++;
	return end - at;
}

/*
 * Whether wildcards can stand for the varying parts. One in place of a whole component would match everything in its
 * directory, and a final one matches subdirectories too. That is acceptable only where the kernel numbers the names, in
 * /proc and /dev/pts.
 */
static bool wildcards_fit(const struct shape *shape)
{
	bool is_kernels = starts_with(shape->path, "/proc/") || starts_with(shape->path, "/dev/pts/");

	for (size_t at = 1, length; at < shape->length; at += larger(length, 1)) {
		length = open_length(shape, at);
		bool ends = at + length == shape->length;
		bool is_name = shape->path[at - 1] == '/' && (ends || shape->path[at + length] == '/');
		bool is_too_wide = is_kernels ? ends && at == strlen("/proc/") : is_name || (ends && !shape->is_tree);

		if (length && (is_too_wide || shape->length - at > WILD_TAIL_LIMIT))
			return false;
	}
	return true;
}

static void put_regex(struct text *text, const struct shape *shape)
{
	text_string(text, "re\"^");
	for (size_t at = 0, length; at < shape->length; at += larger(length, 1)) {
		uint8_t byte = shape->path[at];

		length = open_length(shape, at);
		if (length && shape->varies_in_length)
			text_string(text, "[0-9A-Za-z]+");
		else if (length && strspn(shape->path + at, "0123456789") >= length)
			text_string(text, "[0-9]+");
		else if (length)
			text_format(text, strcspn(shape->path + at, "-.:") < length ? "[\\w.:-]{%zu}" : "\\w{%zu}",
			            length);
		else if (isalnum(byte) || strchr("/-_@", byte))
			text_char(text, (char)byte);
		else
			text_format(text, byte == '.' ? "\\%c" : "\\x%02x", byte);
	}
	text_string(text, shape->is_listing ? "/[^/]+$\"" : shape->is_tree ? "(/|$)\"" : "$\"");
}

const char *shape_pattern(struct workspace *workspace, const struct shape *shape, bool never_follow)
{
	struct text text = text_for(workspace, shape->length);

	if (never_follow || shape->is_listing || shape->is_staged || !wildcards_fit(shape)) {
		put_regex(&text, shape);
		return text.bytes;
	}
	text_char(&text, '"');
	for (size_t at = 0; at < shape->length; at++)
		if (!shape->open[at])
			print_literal(&text, &shape->path[at], 1);
		else if (!shape->open[at - 1])
			text_char(&text, '*');
	text_string(&text, shape->is_tree && !shape->open[shape->length - 1] ? "/*\"" : "\"");
	return text.bytes;
}
