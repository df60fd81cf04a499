/* Writes the rules of --deny, --ro and --rw. Denials come first; of the others, the one on the deepest path decides. */
#include "policy/tools/flags/writer.h"

#include "policy/tools/syntax/control_characters.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

const char *absolute_path(struct writer *writer, const struct flag *flag)
{
	char directory[PATH_MAX] = "/";

	if (!flag->value[0])
		reject_flag(writer, flag, "the path is empty");
	if (flag->value[0] != '/' && !getcwd(directory, sizeof directory))
		reject_flag(writer, flag, "the path is relative, and the working directory is unknown");
	if (strlen(directory) + strlen(flag->value) + sizeof "//*" > PATH_MAX)
		reject_flag(writer, flag, strerror(ENAMETOOLONG));
	return path_in(writer, directory, flag->value);
}

/* The path without empty and "." components. */
static const char *tidied(struct writer *writer, const char *path)
{
	const char *done = "/";

	for (size_t length; *(path += strspn(path, "/")); path += length) {
		length = strcspn(path, "/");
		if (length > 1 || path[0] != '.')
			done = path_in(writer, done, workspace_copy(&writer->workspace, path, length));
	}
	return done;
}

/* The path as it was given if it passes a symbolic link, so that a rule covers the link too. Otherwise `resolved`. */
static const char *path_with_links(struct writer *writer, const char *given, const char *resolved)
{
	given = tidied(writer, given);
	if (strcmp(given, resolved) == 0)
		return resolved;
	for (const char *part = given; strcmp(part, "/") != 0; part = directory_of(writer, part))
		if (link_target(writer, part))
			return given;
	return resolved;
}

static void write_denial(struct writer *writer, const struct flag *flag)
{
	const char *given = absolute_path(writer, flag), *path = resolved_path(writer, given);

	/* A shell leaves the ~ in --deny=~/.ssh, and to refuse a missing ./~/.ssh would protect nothing. */
	if (flag->value[0] == '~' && access(path, F_OK) < 0)
		reject_flag(writer, flag,
		            "the shell has not expanded the ~; write --deny ~/NAME, or ./~NAME for that name");
	write_heading(writer, "--deny, and the targets of the symbolic links that lead out");
	write_path_rule(writer, "@path-any", path_with_links(writer, given, path), "errno(EACCES)");

	const struct vector *targets = targets_outside(writer, path);

	for (size_t i = 0; i < targets->count; i++)
		write_path_rule(writer, "@path-any", path_at(targets, i), "errno(EACCES)");
}

void write_denials(struct writer *writer)
{
	FOR_EACH_FLAG (flag, writer, FLAG_DENY)
		write_denial(writer, flag);
}

void add_grant_of(struct writer *writer, enum grant_kind kind, const char *path)
{
	*VECTOR_ADD(&writer->workspace, &writer->grants, struct grant) = (struct grant){kind, path};
}

/* The project chooses where its links lead. The home and what lies above it are no project. */
static void check_links_in(struct writer *writer, const struct flag *flag, const char *project)
{
	const char *given = absolute_path(writer, flag), *path = resolved_path(writer, given);
	const char *home = writer->home ?: "/", *link = link_passed_in(writer, given, project);

	if (!link || lies_within(home, project) || lies_within(path, project))
		return;

	const char *words =
	        workspace_format(&writer->workspace, "the symbolic link %s leads out to %s",
	                         escaped_copy(&writer->workspace, link), escaped_copy(&writer->workspace, path));

	if (lies_within(home, path) || lies_within(path, home) || passes_proc(writer, given))
		reject_flag(writer, flag, workspace_format(&writer->workspace, "%s; to grant that, name it", words));
	fprintf(stderr, "detox: warning: %s, which is granted\n", words);
}

static void check_links(struct writer *writer, const struct flag *flag)
{
	char directory[PATH_MAX];

	if (!getcwd(directory, sizeof directory))
		strcpy(directory, "/");
	check_links_in(writer, flag, directory);
	FOR_EACH_FLAG (other, writer, FLAG_RW) {
		const char *writable = resolved_path(writer, absolute_path(writer, other));

		if (strcmp(writable, directory) != 0)
			check_links_in(writer, flag, writable);
	}
}

static void take_grant(struct writer *writer, const struct flag *flag, struct vector *links)
{
	const char *given = absolute_path(writer, flag);
	struct stat status;

	if (stat(flag->value, &status) < 0)
		reject_flag(writer, flag, strerror(errno));

	const char *path = resolved_path(writer, given), *linked = path_with_links(writer, given, path);

	check_links(writer, flag);
	add_grant_of(writer, flag->kind == FLAG_RW ? GRANT_WRITE : GRANT_READ, path);
	if (linked != path)
		add_path(writer, links, linked);
	if (flag->kind == FLAG_RW && S_ISDIR(status.st_mode) && flags_are_standard(writer->flags))
		protect_repositories(writer, path);
}

/* A path sorts before the directories that hold it. */
static int deepest_first(const void *left, const void *right)
{
	const struct grant *a = left, *b = right;

	return strcmp(b->path, a->path) ?: (int)b->kind - (int)a->kind;
}

/* Whether the nearest of the later grants that holds this one's path lets it be changed. */
static bool lies_in_writable(const struct grant *grant, const struct grant *end)
{
	for (const struct grant *outer = grant + 1; outer < end; outer++)
		if (strcmp(grant->path, outer->path) != 0 && lies_within(grant->path, outer->path))
			return outer->kind == GRANT_WRITE;
	return false;
}

static void write_grant(struct writer *writer, const struct grant *grant, const struct grant *end)
{
	bool is_exception = grant->kind != GRANT_WRITE && lies_in_writable(grant, end);
	bool is_git = grant->kind == GRANT_GIT || grant->kind == GRANT_GIT_LINK;

	if (is_git && !is_exception)
		return;
	write_heading(writer, is_git                      ? "What git would run or obey outside the sandbox"
	                      : grant->kind == GRANT_READ ? "--ro"
	                                                  : "--rw");
	if (grant->kind == GRANT_GIT_LINK) {
		fputs("@path-write(", writer->out);
		print_quoted(writer->out, grant->path, "");
		fputs("):errno(EROFS)\n", writer->out);
		return;
	}
	if (is_exception) {
		write_path_rule(writer, "@path-write", grant->path, "errno(EROFS)");
		return;
	}
	if (grant->kind == GRANT_WRITE)
		write_path_rule(writer, "@path-write", grant->path, "allow");
	write_path_rule(writer, "@path-exec", grant->path, "allow");
}

void write_grants(struct writer *writer)
{
	struct vector *links = new_vector(writer);

	FOR_EACH_FLAG (flag, writer, FLAG_RO)
		take_grant(writer, flag, links);
	FOR_EACH_FLAG (flag, writer, FLAG_RW)
		take_grant(writer, flag, links);
	if (!writer->grants.count)
		return;

	struct grant *first = writer->grants.items, *end = first + writer->grants.count;

	qsort(first, writer->grants.count, sizeof *first, deepest_first);
	for (const struct grant *grant = first; grant < end; grant++)
		if (grant == first || strcmp(grant->path, grant[-1].path) != 0)
			write_grant(writer, grant, end);
	for (size_t i = 0; i < links->count; i++) {
		write_heading(writer, "The symbolic links by which those were named");
		write_path_rule(writer, "@path-read", path_at(links, i), "allow");
	}
}

bool is_granted(const struct writer *writer, const char *path)
{
	const struct grant *grants = writer->grants.items;

	for (size_t i = 0; i < writer->grants.count; i++)
		if ((grants[i].kind == GRANT_READ || grants[i].kind == GRANT_WRITE) &&
		    lies_within(path, grants[i].path))
			return true;
	return false;
}
