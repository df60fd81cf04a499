/*
 * The shortcut for a clean path: one with no empty, "." or ".." component. Most of these hold no symbolic link either,
 * and so are their own resolved name. Such a path is judged on its text, and then opened with RESOLVE_NO_SYMLINKS,
 * which fails if the assumption was wrong.
 */
#include "base/raw.h"
#include "sandboxd/monitor/steps.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

/* Appends components, unless one is empty, "." or "..". The caller has checked that they fit. */
static bool append_clean(struct path *path, size_t length, const char *from)
{
	char *to = path->resolved + length;

	for (;; from++) {
		const char *name = from;

		for (*to++ = '/'; *from && *from != '/';)
			*to++ = *from++;
		if (from == name || (from - name <= 2 && name[0] == '.' && from[-1] == '.'))
			return false;
		if (!*from)
			break;
	}
	*to = '\0';
	path->length = to - path->resolved;
	return true;
}

/*
 * getcwd's name may not lead to the working directory: a mount can cover it, or a directory above may not be
 * searchable.
 */
static bool names_working_directory(const char *name)
{
	const unsigned wanted = STATX_INO | STATX_MNT_ID;
	struct statx here, named;

	return RAW(statx, AT_FDCWD, "", AT_EMPTY_PATH, wanted, &here) == 0 &&
	       RAW(statx, AT_FDCWD, name, AT_SYMLINK_NOFOLLOW, wanted, &named) == 0 && here.stx_ino == named.stx_ino &&
	       here.stx_mnt_id == named.stx_mnt_id && here.stx_dev_minor == named.stx_dev_minor;
}

/* The length of the name of the directory that the path starts in, or a value that is not positive. */
static long name_start(struct path *path, bool alone)
{
	if (path->directory != AT_FDCWD)
		return alone ? name_of(path->task, path_start(path), path->resolved) : 0;
	long length = RAW(getcwd, path->resolved, PATH_MAX) - 1;
	return length > 0 && path->resolved[0] == '/' && (alone || names_working_directory(path->resolved)) ? length
	                                                                                                    : 0;
}

static bool assume_relative(const struct call *call, struct path *path)
{
	const char *given = path->given + (path->given[0] == '.' && path->given[1] == '/' ? 2 : 0);
	long length = name_start(path, is_alone(call));

	return length > 0 && length + 1 + path->given_length < PATH_MAX &&
	       append_clean(path, length == 1 ? 0 : length, given);
}

/*
 * Another thread could chdir or dup2 between the judgement and the call. So unless the task is alone, the call gets the
 * absolute name that was judged.
 */
struct route path_assumed_route(const struct call *call, const struct path *path)
{
	if (path->given[0] != '/' && is_alone(call))
		return (struct route){path_start(path), path->given};
	return (struct route){AT_FDCWD, path->resolved};
}

static bool is_under(const struct path *path, const char *directory, size_t length)
{
	return path->resolved[1] == directory[1] && path->length >= length &&
	       memcmp(path->resolved, directory, length) == 0 &&
	       (path->length == length || path->resolved[length] == '/');
}

/*
 * A rule can test for a block device, so a file in /dev is not assumed to be regular. A stat is still cheaper than a
 * walk.
 */
static bool is_character_device(struct path *path)
{
	struct stat status;

	path->state = PATH_EXISTS;
	path->type = S_IFCHR;
	return status_at(AT_FDCWD, path->resolved, &status) == 0 && S_ISCHR(status.st_mode);
}

static bool assume_resolved(struct path *path)
{
	if (is_under(path, "/dev", 4))
		return is_character_device(path);
	path->state = PATH_ASSUMED;
	path->type = S_IFREG;
	return !is_under(path, "/proc", 5) && !is_called_mem(path->resolved, path->length);
}

/* Wherever a /proc is mounted, a path that holds no link reaches a process's files only by its number. */
static bool may_name_process(const char *text)
{
	for (; *text; text++)
		if (text[0] == '/' && text[1] >= '0' && text[1] <= '9')
			return true;
	return false;
}

/* The proof is the judge's own open, so the path must lead to the same file for the judge as for the task. */
static bool may_assume(const struct path *path)
{
	const char *root;

	if (!task_is_judge(path->task) && (path->given[0] != '/' || may_name_process(path->given)))
		return false;
	return task_shares_root(path->task) && !path->by_descriptor && !path->resolve &&
	       !path->task->root_name(path->task, &root);
}

bool path_assume(const struct call *call, struct path *path)
{
	if (!may_assume(path))
		return false;
	if (path->given[0] == '/')
		return append_clean(path, 0, path->given + 1) && assume_resolved(path);
	return assume_relative(call, path) && assume_resolved(path);
}

/* What is reached from the root through ordinary links is also reached by its own name. */
int path_assume_through_links(struct path *path)
{
	if (path->given[0] != '/' || strncmp(path->given, "/proc/", 6) == 0 || !task_is_judge(path->task) ||
	    !may_assume(path))
		return -1;

	int file = open_pin(path->task, AT_FDCWD, path->given, path->follow ? 0 : O_NOFOLLOW, RESOLVE_NO_MAGICLINKS);
	long length = file < 0 ? file : name_of(path->task, file, path->resolved);

	path->length = length > 0 ? length : 0;
	if (length > 0 && assume_resolved(path))
		return file;
	raw_close(&file);
	return -1;
}

bool path_prove_missing(const struct call *call, struct path *path)
{
	struct route route = path_assumed_route(call, path);
	CLEANUP(raw_close) int file = open_pin(path->task, route.directory, route.name, 0, RESOLVE_NO_SYMLINKS);

	if (file != -ENOENT)
		return false;
	path->state = PATH_MISSING;
	path->type = 0;
	return true;
}
