/* Writes comments, strings and rules on paths, and holds the small functions on paths that this folder uses. */
#include "policy/tools/flags/writer.h"

#include "base/raw.h"
#include "base/text.h"

#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

void reject_flag(struct writer *writer, const struct flag *flag, const char *reason)
{
	static const struct option options[] = {FLAG_OPTIONS};
	char buffer[PATH_MAX];
	struct text value = TEXT_OVER(buffer);

	text_escaped(&value, flag->value, strlen(flag->value));
	writer->error = workspace_format(&writer->workspace, "--%s '%s': %s", options[flag->kind - FLAG_RO].name,
	                                 buffer, reason);
	longjmp(writer->workspace.exhausted, 1);
}

void write_heading(struct writer *writer, const char *heading)
{
	if (!writer->heading || strcmp(writer->heading, heading) != 0)
		fprintf(writer->out, "%s# %s\n", ftell(writer->out) ? "\n" : "", heading);
	writer->heading = heading;
}

void print_quoted(FILE *out, const char *text, const char *suffix)
{
	fputc('"', out);
	for (const uint8_t *at = (const uint8_t *)text; *at; at++)
		if (*at < ' ' || *at > '~')
			fprintf(out, "\\x%02x", *at);
		else
			fprintf(out, strchr("*$\\\"", *at) ? "\\%c" : "%c", *at);
	fprintf(out, "%s\"", suffix);
}

void write_path_rule(struct writer *writer, const char *group, const char *path, const char *action)
{
	struct stat status;
	bool is_file = stat(path, &status) == 0 && !S_ISDIR(status.st_mode);

	fprintf(writer->out, "%s(", group);
	print_quoted(writer->out, strcmp(path, "/") == 0 ? "" : path, is_file ? "" : "/*");
	fprintf(writer->out, "):%s\n", action);
}

struct vector *new_vector(struct writer *writer)
{
	return NEW(&writer->workspace, struct vector);
}

void add_path(struct writer *writer, struct vector *paths, const char *path)
{
	*VECTOR_ADD(&writer->workspace, paths, const char *) = path;
}

const char *path_at(const struct vector *paths, size_t index)
{
	return ((const char *const *)paths->items)[index];
}

bool lies_within(const char *path, const char *directory)
{
	size_t length = strcmp(directory, "/") == 0 ? 0 : strlen(directory);

	return strncmp(path, directory, length) == 0 && (!path[length] || path[length] == '/');
}

bool lies_within_any(const char *path, const struct vector *directories)
{
	for (size_t i = 0; i < directories->count; i++)
		if (lies_within(path, path_at(directories, i)))
			return true;
	return false;
}

const char *path_in(struct writer *writer, const char *directory, const char *name)
{
	if (name[0] == '/')
		return workspace_copy(&writer->workspace, name, strlen(name));
	return workspace_format(&writer->workspace, "%s/%s", strcmp(directory, "/") == 0 ? "" : directory, name);
}

const char *directory_of(struct writer *writer, const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash > path ? workspace_copy(&writer->workspace, path, slash - path) : "/";
}

const char *last_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

bool is_listed(const char *name, const char *const *names)
{
	while (*names && strcmp(name, *names) != 0)
		names++;
	return *names;
}

char *first_line(struct writer *writer, const char *path)
{
	struct stat status;
	char start[PATH_MAX];

	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return NULL;

	CLEANUP(raw_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	ssize_t length = fd < 0 ? -1 : read(fd, start, sizeof start - 1);

	if (length < 0)
		return NULL;
	start[length] = '\0';
	return workspace_copy(&writer->workspace, start, strcspn(start, "\r\n"));
}
