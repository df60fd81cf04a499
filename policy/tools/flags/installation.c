/*
 * Lets PROGRAM read and run its own installation. For PREFIX/bin/NAME that is PREFIX, or only the usual parts of PREFIX
 * where it may hold more than an installation. Each symbolic link and #! interpreter on the way counts as a program.
 */
#include "policy/tools/flags/writer.h"

#include "base/kernel.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct installation {
	struct writer *writer;
	const char *working_directory;
	struct vector granted;
	unsigned steps;
};

bool is_system_path(const char *path)
{
	static const char *const directories[] = {"/usr", "/bin", "/sbin", "/lib", "/lib64", "/opt", "/etc"};

	for (size_t i = 0; i < COUNT(directories); i++)
		if (lies_within(path, directories[i]))
			return true;
	return false;
}

static bool is_in_home(const struct writer *writer, const char *path)
{
	return writer->home && lies_within(path, writer->home);
}

/* A symbolic link gets no rule: whoever wrote the program could aim ./lib at the user's keys. */
static void grant(struct installation *self, const char *path)
{
	struct stat status;

	if (lies_within_any(path, &self->granted) || lstat(path, &status) < 0 || S_ISLNK(status.st_mode) ||
	    (self->writer->home && lies_within(self->writer->home, path)))
		return;
	add_path(self->writer, &self->granted, path);
	write_heading(self->writer, "The program's own installation");
	write_path_rule(self->writer, "@path-exec", path, "allow");
}

static void grant_parts(struct installation *self, const char *prefix, const char *const *parts)
{
	for (; *parts; parts++)
		grant(self, path_in(self->writer, prefix, *parts));
}

/* A tool's dot folder, such as ~/.cargo, keeps tokens beside bin. So may a project, or a folder that all users share. */
static bool may_hold_secrets(const struct installation *self, const char *prefix)
{
	static const char *const signs[] = {"credentials", "credentials.toml", ".ssh", ".aws", ".netrc", ".env", ".git"};
	struct writer *writer = self->writer;
	struct stat status;

	if (last_name(prefix)[0] == '.' || lies_within(self->working_directory, prefix) ||
	    (writer->home && lies_within(writer->home, prefix)) ||
	    (writer->home && strcmp(directory_of(writer, prefix), path_in(writer, writer->home, ".config")) == 0) ||
	    stat(prefix, &status) < 0 || status.st_mode & S_ISVTX)
		return true;
	for (size_t i = 0; i < COUNT(signs); i++)
		if (lstat(path_in(writer, prefix, signs[i]), &status) == 0)
			return true;
	return false;
}

static void grant_prefix(struct installation *self, const char *program)
{
	static const char *const program_directories[] = {"bin", "sbin", "libexec", "shims", NULL};
	static const char *const libraries[] = {"lib", "lib64", "libexec", NULL};
	/* From "shims" on, these are where pyenv, rbenv, asdf and their like keep what a shim runs. */
	static const char *const parts[] = {"bin",      "sbin",     "include", "pyvenv.cfg", "shims",   "version",
	                                    "versions", "installs", "plugins", "pyenv.d",    "rbenv.d", NULL};
	struct writer *writer = self->writer;
	const char *directory = directory_of(writer, program), *prefix = directory_of(writer, directory);
	bool is_home = writer->home && strcmp(prefix, writer->home) == 0;

	if (!is_listed(last_name(directory), program_directories) || strcmp(prefix, "/") == 0)
		return;
	if (!may_hold_secrets(self, prefix)) {
		grant(self, prefix);
		return;
	}
	grant_parts(self, prefix, libraries);
	if (!is_home)
		grant_parts(self, prefix, parts);

	/* ~/.local/share holds every application's data, and the keyrings. */
	const char *share = path_in(writer, prefix, "share");

	if (!is_home && strcmp(last_name(prefix), ".local") != 0)
		grant(self, share);
	else if (!link_target(writer, share))
		grant(self, path_in(writer, share, last_name(program)));
}

static bool is_program(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static const char *find_on_path(struct installation *self, const char *name)
{
	struct writer *writer = self->writer;
	const char *list = getenv("PATH") ?: "";
	char *rest = workspace_copy(&writer->workspace, list, strlen(list));

	for (const char *directory; (directory = strsep(&rest, ":"));) {
		const char *path = path_in(writer, path_in(writer, self->working_directory, directory), name);

		if (is_program(path))
			return path;
	}
	return NULL;
}

/* The program that a script's first line names, also through env; or NULL. */
static const char *interpreter_of(struct installation *self, const char *script)
{
	char *line = first_line(self->writer, script), *rest;
	const char *word = line && line[0] == '#' && line[1] == '!' ? strtok_r(line + 2, " \t", &rest) : NULL;

	if (!word || strcmp(last_name(word), "env") != 0 || !is_system_path(resolved_path(self->writer, word)))
		return word;
	do
		word = strtok_r(NULL, " \t", &rest);
	while (word && (word[0] == '-' || strchr(word, '=')));
	return word && !strchr(word, '/') ? find_on_path(self, word) : word;
}

static void grant_program(struct installation *self, const char *name)
{
	struct writer *writer = self->writer;
	const char *given = path_in(writer, self->working_directory, name);

	if (!is_program(given))
		return;

	const char *path = given;

	for (const char *next = given; next && self->steps++ < LINK_LIMIT; next = link_target(writer, path)) {
		path = path_in(writer, resolved_path(writer, directory_of(writer, next)), last_name(next));
		if (!is_system_path(path) || is_in_home(writer, path))
			grant_prefix(self, path);
	}

	/* By the name that was given, so that the links on the way can be looked up. */
	if (!lies_within_any(given, &self->granted) && (!is_system_path(given) || !is_system_path(path) ||
	                                                is_in_home(writer, path))) {
		write_heading(writer, "The program's own installation");
		write_path_rule(writer, "@path-exec", given, "allow");
	}

	const char *interpreter = self->steps < LINK_LIMIT ? interpreter_of(self, path) : NULL;

	if (interpreter)
		grant_program(self, interpreter);
}

void write_installation(struct writer *writer)
{
	struct installation *self = NEW(&writer->workspace, struct installation);
	char directory[PATH_MAX];

	self->writer = writer;
	self->working_directory = getcwd(directory, sizeof directory) ? path_in(writer, "/", directory) : "/";
	if (writer->flags->program)
		grant_program(self, writer->flags->program);
}
