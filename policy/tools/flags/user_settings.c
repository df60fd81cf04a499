/* Carries a few of the user's settings into the sandbox, without the credentials that lie beside or inside them. */
#include "policy/tools/flags/profiles.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define GIT_WAIT_MILLISECONDS 3000
/* Some registries take a token as a part of the path. Such a part is longer than this. */
#define PLAIN_PART_LIMIT 15
#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._:[]/,| "

static const char *const git_keys[] = {"user.name", "user.email", "init.defaultbranch"};

/* Without @, ?, # or %, a URL has no user, password, query or escape. Go and pip take lists of them. */
static bool is_plain_address(const char *value)
{
	if (value[strspn(value, PLAIN_CHARACTERS)])
		return false;
	for (const char *slash = value; (slash = strchr(slash, '/')); slash++) {
		bool starts_host = slash - value >= 2 && slash[-2] == ':' && slash[-1] == '/';

		if (!starts_host && strcspn(slash + 1, "/,| ") > PLAIN_PART_LIMIT)
			return false;
	}
	return true;
}

static void write_variable(struct writer *writer, const char *name, const char *value)
{
	fprintf(writer->out, "environment:%s=", name);
	print_quoted(writer->out, value, "");
	fputc('\n', writer->out);
}

/* The value is written, not just the name: a stored policy would otherwise keep whatever the variable holds later. */
void write_addresses(struct writer *writer, const char *variables)
{
	char *rest = workspace_copy(&writer->workspace, variables, strlen(variables));

	for (const char *name; (name = strsep(&rest, " "));) {
		const char *value = getenv(name);

		if (!value || !*value)
			continue;
		write_heading(writer, "The user's registries");
		if (is_plain_address(value))
			write_variable(writer, name, value);
		else
			fprintf(writer->out, "# %s may hold a token. To keep it: --env %s\n", name, name);
	}
}

static bool exists_in(struct writer *writer, const char *directory, const char *name)
{
	return directory && access(path_in(writer, directory, name), F_OK) == 0;
}

static bool has_git_settings(struct writer *writer)
{
	return getenv("GIT_CONFIG_GLOBAL") || exists_in(writer, getenv("XDG_CONFIG_HOME"), "git/config") ||
	       exists_in(writer, writer->home, ".gitconfig") || exists_in(writer, writer->home, ".config/git/config");
}

/* Only the system's git is run outside the sandbox, since PATH may lead into the project. Returns its PID, or -1. */
static pid_t start_git(int output)
{
	static const char *const places[] = {"/usr/bin/git", "/usr/local/bin/git", "/run/current-system/sw/bin/git"};
	static const char *const words[] = {"git",          "config",          "--null", "--show-scope",
	                                    "--get-regexp", "^(user|init)\\.", NULL};
	posix_spawn_file_actions_t actions;
	pid_t git = -1;

	if (posix_spawn_file_actions_init(&actions))
		return -1;

	bool is_ready = !posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) &&
	                !posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) &&
	                !posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);

	for (size_t i = 0; is_ready && git < 0 && i < COUNT(places); i++)
		if (posix_spawn(&git, places[i], &actions, NULL, (char *const *)words, environ))
			git = -1;
	posix_spawn_file_actions_destroy(&actions);
	return git;
}

/* git itself is asked, since it knows which includes apply here. Each entry is SCOPE NUL KEY newline VALUE NUL. */
static size_t ask_git(char *answer, size_t size)
{
	int ends[2];
	size_t length = 0;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return 0;

	pid_t git = start_git(ends[1]);

	close(ends[1]);
	/* git reads the project's settings too, and one of those may be a FIFO. */
	for (ssize_t more = 1; more > 0 && length < size;) {
		if (poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, GIT_WAIT_MILLISECONDS) < 1) {
			fputs("detox: warning: `git config` does not answer here, so git gets no name and address\n",
			      stderr);
			length = size;
		} else if ((more = read(ends[0], answer + length, size - length)) > 0) {
			length += (size_t)more;
		}
	}
	if (git > 0)
		kill(git, SIGKILL);
	close(ends[0]);
	while (git > 0 && waitpid(git, NULL, 0) < 0 && errno == EINTR)
		;
	return length < size ? length : 0;
}

/* The last entry for a key holds. git can read one that is not global for itself. */
static const char *global_value(const char *answer, const char *end, const char *key)
{
	const char *value = NULL;
	size_t length = strlen(key);

	for (const char *scope = answer, *entry; scope < end && (entry = strchr(scope, '\0') + 1) < end;
	     scope = strchr(entry, '\0') + 1)
		if (strncmp(entry, key, length) == 0 && entry[length] == '\n')
			value = strcmp(scope, "global") == 0 ? entry + length + 1 : NULL;
	return value;
}

void write_git_identity(struct writer *writer)
{
	char answer[4 * PATH_MAX] = "";
	const char *end = answer + (has_git_settings(writer) ? ask_git(answer, sizeof answer - 1) : 0);
	unsigned count = 0;

	for (size_t i = 0; i < COUNT(git_keys); i++) {
		const char *value = global_value(answer, end, git_keys[i]);

		if (!value)
			continue;
		write_heading(writer, "From the user's settings for git");
		write_variable(writer, workspace_format(&writer->workspace, "GIT_CONFIG_KEY_%u", count), git_keys[i]);
		write_variable(writer, workspace_format(&writer->workspace, "GIT_CONFIG_VALUE_%u", count++), value);
	}
	if (count)
		fprintf(writer->out, "environment:GIT_CONFIG_COUNT=\"%u\"\n", count);
}
