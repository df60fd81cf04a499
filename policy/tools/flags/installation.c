/*
 * Lets PROGRAM read and run its own installation. For PREFIX/bin/NAME that is the usual parts of PREFIX, or all of it
 * if it is plainly nothing but an installation. Each symbolic link and #! interpreter on the way counts as a program.
 * So does each tool of a chosen profile that PATH leads to, which finds a toolchain wherever the user keeps it.
 */
#include "policy/tools/flags/profiles.h"

#include "base/kernel.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct installation {
	struct writer *writer;
	const char *working_directory;
	const char *heading;
	struct vector search_path, granted;
	struct vector programs, prefixes; /* those that have been looked at */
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

/* Whether the program can be run without another rule. */
static bool is_covered(const struct installation *self, const char *path)
{
	return (is_system_path(path) && !is_in_home(self->writer, path)) || lies_within_any(path, &self->granted) ||
	       is_granted(self->writer, path);
}

/* A symbolic link gets no rule: whoever wrote the program could aim ./lib at the user's keys. */
static void grant(struct installation *self, const char *path)
{
	struct stat status;

	if (lies_within_any(path, &self->granted) || is_granted(self->writer, path) || lstat(path, &status) < 0 ||
	    S_ISLNK(status.st_mode) || (self->writer->home && lies_within(self->writer->home, path)))
		return;
	add_path(self->writer, &self->granted, path);
	write_heading(self->writer, self->heading);
	write_path_rule(self->writer, "@path-exec", path, "allow");
}

/* Only what exists gets a rule, since a refusal inside a directory sends some of the opens there to the supervisor. */
static void hide(struct installation *self, const char *path)
{
	if (access(path, F_OK) < 0)
		return;
	write_heading(self->writer, self->heading);
	write_path_rule(self->writer, "@path-any", path, "errno(ENOENT)");
}

static void grant_parts(struct installation *self, const char *prefix, const char *const *parts)
{
	for (; *parts; parts++)
		grant(self, path_in(self->writer, prefix, *parts));
}

/* A tool's dot folder, such as ~/.cargo, keeps tokens beside bin. So may a project, or a folder that all users share.
 */
static bool may_hold_secrets(const struct installation *self, const char *prefix)
{
	static const char *const signs[] = {"credentials", "credentials.toml", ".ssh", ".aws", ".netrc", ".env",
	                                    ".git"};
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

/* conda, a JDK, Go and Maven have parts with other names, and so may a program whose directory is named after it. */
static bool is_installation(const struct installation *self, const char *prefix, const char *program)
{
	static const char *const signs[] = {"conda-meta", "lib/jrt-fs.jar", "pkg/tool", "bin/m2.conf"};
	const char *name = last_name(program);

	for (size_t i = 0; i < COUNT(signs); i++)
		if (access(path_in(self->writer, prefix, signs[i]), F_OK) == 0)
			return true;
	return strncmp(last_name(prefix), name, strlen(name)) == 0 && strchr("-_", last_name(prefix)[strlen(name)]);
}

/* npm, pip and conda keep settings in their prefix, and conda the URLs of its downloads. These may hold tokens. */
static void hide_settings(struct installation *self, const char *prefix)
{
	static const char *const names[] = {"etc/npmrc", "pip.conf", ".condarc", "condarc", "conda-meta", "pkgs"};

	for (size_t i = 0; i < COUNT(names) && !is_granted(self->writer, prefix); i++)
		hide(self, path_in(self->writer, prefix, names[i]));
}

/* Adds the path, unless the list has it. */
static bool is_new(struct writer *writer, struct vector *seen, const char *path)
{
	for (size_t i = 0; i < seen->count; i++)
		if (strcmp(path, path_at(seen, i)) == 0)
			return false;
	add_path(writer, seen, path);
	return true;
}

static bool lies_among_programs(struct writer *writer, const char *program)
{
	static const char *const directories[] = {"bin", "sbin", "libexec", "shims", NULL};

	return is_listed(last_name(directory_of(writer, program)), directories);
}

static void grant_prefix(struct installation *self, const char *program)
{
	static const char *const libraries[] = {"lib", "lib64", "libexec", NULL};
	/* From "shims" on, these are where pyenv, rbenv, asdf and their like keep what a shim runs. */
	static const char *const parts[] = {"bin",      "sbin",     "include", "pyvenv.cfg", "shims",   "version",
	                                    "versions", "installs", "plugins", "pyenv.d",    "rbenv.d", NULL};
	struct writer *writer = self->writer;
	const char *prefix = directory_of(writer, directory_of(writer, program));
	bool is_home = writer->home && strcmp(prefix, writer->home) == 0;

	if (!lies_among_programs(writer, program) || strcmp(prefix, "/") == 0 ||
	    !is_new(writer, &self->prefixes, prefix))
		return;
	hide_settings(self, prefix);
	if (is_installation(self, prefix, program) && !may_hold_secrets(self, prefix)) {
		grant(self, prefix);
		return;
	}
	grant_parts(self, prefix, libraries);
	if (!is_home)
		grant_parts(self, prefix, parts);

	/* ~/.local/share holds every application's data and tokens, and the keyrings. */
	const char *share = path_in(writer, prefix, "share");

	if (!is_home && strcmp(last_name(prefix), ".local") != 0)
		grant(self, share);
	else if (strcmp(last_name(program), "uv") == 0)
		grant_parts(self, share, (const char *const[]){"uv/python", "uv/tools", NULL});
}

static bool is_program(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static const char *find_on_path(struct installation *self, const char *name)
{
	for (size_t i = 0; i < self->search_path.count; i++) {
		const char *path = path_in(self->writer, path_at(&self->search_path, i), name);

		if (is_program(path))
			return path;
	}
	return NULL;
}

const char *interpreter_name(struct writer *writer, const char *script)
{
	char *line = first_line(writer, script), *rest;
	const char *word = line && line[0] == '#' && line[1] == '!' ? strtok_r(line + 2, " \t", &rest) : NULL;

	if (!word || word[0] != '/')
		return word && !strchr(word, '/') ? path_in(writer, ".", word) : word;
	if (strcmp(last_name(word), "env") != 0 || !is_system_path(resolved_path(writer, word)))
		return word;
	do
		word = strtok_r(NULL, " \t", &rest);
	while (word && (strcmp(word, "-S") == 0 || (word[0] != '-' && strchr(word, '='))));
	/* After any other option, the next word may be its value. */
	return word && word[0] != '-' ? word : NULL;
}

static const char *interpreter_of(struct installation *self, const char *script)
{
	const char *name = interpreter_name(self->writer, script);

	return name && !strchr(name, '/') ? find_on_path(self, name) : name;
}

static bool is_on_path(const struct installation *self, const char *program)
{
	const char *directory = directory_of(self->writer, program);

	for (size_t i = 0; i < self->search_path.count; i++)
		if (strcmp(resolved_path(self->writer, path_at(&self->search_path, i)), directory) == 0 &&
		    !link_passed_in(self->writer, path_at(&self->search_path, i), self->working_directory))
			return true;
	return false;
}

/*
 * A script's author chooses its interpreter, and a project's author its links. Either could name any file, so such a
 * name counts only if the user's PATH has it, or if it is a toolchain's, as the Python of a virtual environment is.
 */
static bool is_credible(const struct installation *self, const char *path)
{
	return is_on_path(self, path) || (lies_among_programs(self->writer, path) && has_profile(path));
}

static void grant_program(struct installation *self, const char *name, bool is_doubted)
{
	struct writer *writer = self->writer;
	const char *given = path_in(writer, self->working_directory, name), *path = given;

	if (!is_new(writer, &self->programs, given) || !is_program(given) || passes_proc(writer, given))
		return;
	/* The working directory is the project, even if no option grants it. */
	bool has_project = !writer->home || !lies_within(writer->home, self->working_directory);

	is_doubted |= has_project && link_passed_in(writer, given, self->working_directory);
	for (const char *next = given; next && self->steps++ < LINK_LIMIT; next = link_target(writer, path)) {
		path = path_in(writer, resolved_path(writer, directory_of(writer, next)), last_name(next));
		if (is_covered(self, path)) {
			is_doubted |= is_granted(writer, path);
			continue;
		}
		if (is_doubted && !is_credible(self, path))
			return;
		/* Its links and its first line are its installer's. */
		is_doubted &= has_project && lies_within(path, self->working_directory);
		grant_prefix(self, path);
	}

	/* By the name that was given, so that the links on the way can be looked up. */
	if (!is_covered(self, given) || !is_covered(self, path)) {
		add_path(writer, &self->granted, given);
		add_path(writer, &self->granted, path);
		write_heading(writer, self->heading);
		write_path_rule(writer, "@path-exec", given, "allow");
	}

	const char *interpreter = self->steps < LINK_LIMIT ? interpreter_of(self, path) : NULL;

	if (interpreter)
		grant_program(self, interpreter, true);
}

static bool is_tool(const struct vector *profiles, const char *name)
{
	for (size_t i = 0; i < profiles->count; i++)
		if (has_word(choice_at(profiles, i)->profile->programs, name, strlen(name)))
			return true;
	return false;
}

static void grant_tools_in(struct installation *self, const char *path, const struct vector *profiles)
{
	DIR *directory = opendir(path);

	if (!directory)
		return;
	for (const struct dirent *entry; (entry = readdir(directory));) {
		self->steps = 0;
		if (is_tool(profiles, entry->d_name))
			grant_program(self, path_in(self->writer, path, entry->d_name), false);
	}
	closedir(directory);
}

/* Container images keep CARGO_HOME, and so the tokens, among the system's files. */
static void hide_cargo_tokens(struct installation *self)
{
	static const char *const names[] = {"credentials", "credentials.toml", "config", "config.toml"};
	const char *home = getenv("CARGO_HOME");

	for (size_t i = 0; home && is_system_path(home) && i < COUNT(names); i++)
		hide(self, path_in(self->writer, home, names[i]));
}

void write_installation(struct writer *writer)
{
	struct installation *self = NEW(&writer->workspace, struct installation);
	const struct vector *profiles = chosen_profiles(writer);
	const char *list = getenv("PATH") ?: "";
	char directory[PATH_MAX], *rest = workspace_copy(&writer->workspace, list, strlen(list));

	self->writer = writer;
	self->working_directory = getcwd(directory, sizeof directory) ? path_in(writer, "/", directory) : "/";
	for (const char *entry; (entry = strsep(&rest, ":"));)
		add_path(writer, &self->search_path, path_in(writer, self->working_directory, entry));
	self->heading = "The program's own installation";
	if (writer->flags->program)
		grant_program(self, writer->flags->program, false);
	self->heading = "The tools on PATH, without their credentials";
	hide_cargo_tokens(self);
	for (size_t i = 0; i < self->search_path.count; i++) {
		const char *entry = path_at(&self->search_path, i);

		if (profiles->count && (!is_system_path(entry) || is_in_home(writer, entry)))
			grant_tools_in(self, entry, profiles);
	}
}
