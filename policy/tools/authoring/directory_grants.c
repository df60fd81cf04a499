/* Decides when one rule on a directory replaces the rules on its files: when that grants little else. */
#include "policy/tools/authoring/draft_steps.h"

#include <fts.h>
#include <stdlib.h>
#include <sys/stat.h>

#define FILES_FOR_PACKAGE 3
#define FILES_FOR_DIRECTORY 4

enum decision {
	UNDECIDED,
	GRANT_WHOLE,
	GRANT_FILES,
};

static unsigned depth_of(const char *path)
{
	unsigned depth = 0;

	for (; *path; path++)
		depth += *path == '/';
	return depth;
}

bool is_shared_directory(const char *path)
{
	static const char *const shared[] = {"/proc/*",  "/sys/*",         "/dev/*", "*/.config", "*/.cache",
	                                     "*/.local", "*/.local/share", "*/.ssh", "*/.gnupg",  NULL};
	static const char *const shallow[] = {"/home/*",  "/usr/*",     "/run/user",  "/var/tmp", "/var/log",
	                                      "/var/lib", "/var/cache", "/var/spool", NULL};
	const char *home = getenv("HOME");

	if (starts_with(path, "/dev/shm/"))
		return false;
	return depth_of(path) < 2 || (depth_of(path) == 2 && matches_any(path, shallow)) || matches_any(path, shared) ||
	       (home && strcmp(home, path) == 0);
}

bool is_package(const char *path)
{
	static const char *const whole[] = {"/usr/include", "/usr/local/include", "*/lib/python3*", "*/node_modules",
	                                    NULL};
	static const char *const package_parents[] = {
	        "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/share", "/usr/local/lib", "/usr/local/share", NULL};
	char parent[PATH_MAX];

	snprintf(parent, sizeof parent, "%.*s", (int)(strrchr(path, '/') - path), path);
	return matches_any(path, whole) || matches_any(parent, package_parents);
}

void grouping_add(struct file_grouping *grouping, const char *path)
{
	if ((*trie_value(grouping->workspace, &grouping->files, path, strlen(path)))++)
		return;
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
		++*trie_value(grouping->workspace, &grouping->counts, path, slash - path);
}

static bool looks_private(const FTSENT *entry)
{
	return entry->fts_name[0] == '.' || entry->fts_info == FTS_DNR || entry->fts_info == FTS_NS ||
	       !(entry->fts_statp->st_mode & S_IROTH);
}

/* Whether the directory holds at most `spare` files that the program did not use, and none that looks private. */
static bool holds_little_else(struct file_grouping *grouping, char *directory, long spare)
{
	FTS *tree = fts_open((char *[]){directory, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);

	for (FTSENT *entry; tree && spare >= 0 && (entry = fts_read(tree));) {
		bool is_directory = entry->fts_info == FTS_D || entry->fts_info == FTS_DP;
		struct trie *used = is_directory ? &grouping->counts : &grouping->files;

		if (grouping->access == ACCESS_LOOKUP && entry->fts_level && entry->fts_name[0] == '.')
			fts_set(tree, entry, FTS_SKIP);
		else if (*trie_value(grouping->workspace, used, entry->fts_path, entry->fts_pathlen))
			continue;
		else if (grouping->access != ACCESS_LOOKUP &&
		         (looks_private(entry) || file_review_reason(NULL, entry->fts_path, ACCESS_READ)))
			spare = -1;
		else if (entry->fts_info != FTS_DP)
			spare--;
	}
	if (tree)
		fts_close(tree);
	return tree && spare >= 0;
}

static bool may_grant_whole(struct file_grouping *grouping, char *directory, uint32_t count)
{
	if (grouping->access != ACCESS_WRITE && is_package(directory))
		return count >= FILES_FOR_PACKAGE;
	if (count < FILES_FOR_DIRECTORY || is_shared_directory(directory))
		return false;
	if (grouping->access == ACCESS_WRITE && lies_below(grouping->policy, directory))
		return false;
	/*
	 * The more harm an access can do, the fewer unused files may be granted with it: none for writing, a third as
	 * many as were used for reading, and as many for looking up.
	 */
	return holds_little_else(grouping, directory,
	                         grouping->access == ACCESS_WRITE  ? 0
	                         : grouping->access == ACCESS_READ ? count / 3
	                                                           : count);
}

/* Whether all the used files lie in one subdirectory. Granting the directory above it would only grant more. */
static bool has_one_used_child(struct file_grouping *grouping, const char *path, const char *slash, uint32_t count)
{
	const char *next = *slash ? strchr(slash + 1, '/') : NULL;

	return next && *trie_value(grouping->workspace, &grouping->counts, path, next - path) == count;
}

size_t grouping_find(struct file_grouping *grouping, const char *path)
{
	char directory[PATH_MAX];

	/* The last round tries the path itself, which may be a directory with used files in it. */
	for (const char *end = path; *end;) {
		end = strchrnul(end + 1, '/');
		size_t length = end - path;
		uint32_t count = *trie_value(grouping->workspace, &grouping->counts, path, length);
		enum decision decision = *trie_value(grouping->workspace, &grouping->decisions, path, length);

		snprintf(directory, sizeof directory, "%.*s", (int)length, path);
		if (!is_package(directory) && has_one_used_child(grouping, path, end, count))
			continue;
		if (decision == UNDECIDED) {
			decision = may_grant_whole(grouping, directory, count) ? GRANT_WHOLE : GRANT_FILES;
			*trie_value(grouping->workspace, &grouping->decisions, path, length) = decision;
		}
		if (decision == GRANT_WHOLE)
			return length;
	}
	return 0;
}
