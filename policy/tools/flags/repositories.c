/*
 * Finds the files through which a program could make the user's next git command, outside the sandbox, run its code.
 * Each is refused by its literal name, since a wildcard would send every open in the folder to the supervisor.
 */
#include "policy/tools/flags/writer.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/* Every launch pays for the search, which takes the shallowest directories first. */
#define DIRECTORY_LIMIT 256
#define ENTRY_LIMIT 16384
#define GIT_DIRECTORY_LIMIT 1024

/* An earlier run may have locked a directory to hide what is in it. */
static bool may_exist(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0 || errno == EACCES;
}

/* Adds the directories in `path` to the queue, all but .git, and returns how many entries it has read. */
static size_t add_directories(struct writer *writer, struct vector *queue, const char *path)
{
	static const char *const passed_over[] = {".", "..", ".git", NULL};
	DIR *directory = opendir(path_in(writer, path, "."));
	size_t count = 0;
	struct stat status;

	/* What cannot be searched now must not be unlocked later. Only its owner could do that. */
	if (!directory && errno == EACCES && lstat(path, &status) == 0 && status.st_uid == geteuid())
		add_grant_of(writer, GRANT_GIT, path);
	if (!directory)
		return 0;
	for (const struct dirent *entry; count < ENTRY_LIMIT && (entry = readdir(directory)); count++)
		if ((entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) && !is_listed(entry->d_name, passed_over))
			add_path(writer, queue, path_in(writer, path, entry->d_name));
	closedir(directory);
	return count;
}

/* A hook is often a link to a script in the work tree, so what links lead to is protected too. */
static void protect(struct writer *writer, const char *path)
{
	const char *target = may_exist(path) ? resolved_path(writer, path) : NULL;

	add_grant_of(writer, GRANT_GIT, path);
	if (!target)
		return;
	add_grant_of(writer, GRANT_GIT, target);

	const struct vector *targets = targets_outside(writer, target);

	for (size_t i = 0; i < targets->count; i++)
		add_grant_of(writer, GRANT_GIT, path_at(targets, i));
}

/* commondir names another directory to take the hooks and the settings from. */
static const char *const obeyed[] = {"hooks", "config", "config.worktree", "commondir"};

static bool is_git_directory(struct writer *writer, const char *path)
{
	for (size_t i = 0; i < COUNT(obeyed); i++)
		if (may_exist(path_in(writer, path, obeyed[i])))
			return true;
	return may_exist(path_in(writer, path, "HEAD"));
}

/* Submodules and linked work trees have git directories inside this one. A submodule's name may hold slashes. */
static void protect_git_directories(struct writer *writer, const char *top)
{
	struct vector *queue = new_vector(writer);

	add_path(writer, queue, top);
	for (size_t i = 0; i < queue->count && i < GIT_DIRECTORY_LIMIT; i++) {
		const char *path = path_at(queue, i);

		if (i && !is_git_directory(writer, path)) {
			add_directories(writer, queue, path);
			continue;
		}
		for (size_t name = 0; name < COUNT(obeyed); name++)
			protect(writer, path_in(writer, path, obeyed[name]));
		add_directories(writer, queue, path_in(writer, path, "modules"));
		add_directories(writer, queue, path_in(writer, path, "worktrees"));
	}
}

/* .git is the git directory, a symbolic link to it, or a file that names it. */
static void protect_work_tree(struct writer *writer, const char *tree, bool is_nested)
{
	const char *entry = path_in(writer, tree, ".git");
	struct stat status;

	if (!may_exist(entry) || (is_nested && lstat(entry, &status) < 0))
		return;
	/* Once .git is damaged, git would take a work tree with a HEAD for a git directory. */
	add_grant_of(writer, GRANT_GIT, path_in(writer, tree, "HEAD"));

	const char *directory = resolved_path(writer, entry), *line = first_line(writer, entry);

	if (line) {
		protect(writer, entry);
		if (strncmp(line, "gitdir: ", strlen("gitdir: ")) != 0)
			return;
		directory = resolved_path(writer, path_in(writer, tree, line + strlen("gitdir: ")));
	} else if (strcmp(directory, entry) != 0) {
		add_grant_of(writer, GRANT_GIT_LINK, entry);
	}
	protect_git_directories(writer, directory);

	const char *common = first_line(writer, path_in(writer, directory, "commondir"));

	if (common)
		protect_git_directories(writer, resolved_path(writer, path_in(writer, directory, common)));
}

void protect_repositories(struct writer *writer, const char *folder)
{
	struct vector *queue = new_vector(writer);
	size_t entries = 0;

	if (strcmp(last_name(folder), ".git") == 0) {
		protect_git_directories(writer, folder);
		return;
	}
	add_path(writer, queue, folder);
	for (size_t i = 0; i < queue->count && i < DIRECTORY_LIMIT; i++) {
		protect_work_tree(writer, path_at(queue, i), i);
		if (queue->count < DIRECTORY_LIMIT && entries < ENTRY_LIMIT)
			entries += add_directories(writer, queue, path_at(queue, i));
	}
}
