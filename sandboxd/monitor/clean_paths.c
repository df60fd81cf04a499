/*
 * The shortcut for a clean path: one with no empty, "." or ".." component. Most of these hold no symbolic link either,
 * and so are their own resolved name. Such a path is judged on its text, and then opened with RESOLVE_NO_SYMLINKS,
 * which fails if the assumption was wrong. Failing that, the kernel follows the links, which it does much faster than
 * a walk, and is asked for the name of what it has reached.
 */
#include "base/raw.h"
#include "sandboxd/monitor/steps.h"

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
static long name_start(const struct call *call, struct path *path)
{
	bool alone = is_alone(call);

	if (path->directory != AT_FDCWD)
		return alone ? name_of(path->task, path_start(path), path->resolved) : 0;

	long length = RAW(getcwd, path->resolved, PATH_MAX) - 1;

	if (length <= 0 || path->resolved[0] != '/')
		return 0;
	return alone || names_working_directory(path->resolved) ? length : 0;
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

bool path_is_one_name(const struct call *call, const struct path *path)
{
	return !path->follow && !strchr(path->given + (path->given[0] == '/'), '/') &&
	       (path->given[0] == '/' || is_alone(call));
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

/* `resolved` names a directory so far, if `length` is positive. */
static bool assume_below(struct path *path, long length, const char *rest)
{
	return length > 0 && length + 1 + path->given_length < PATH_MAX &&
	       append_clean(path, length == 1 ? 0 : length, rest) && assume_resolved(path);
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
	return assume_below(path, name_start(call, path), path->given + (strncmp(path->given, "./", 2) == 0 ? 2 : 0));
}

bool path_assume_listed(const struct call *call, struct path *path)
{
	long length = path->directory >= 0 ? name_start(call, path) : 0;

	path->length = length > 0 ? length : 0;
	return length > 0 && assume_resolved(path);
}

bool may_name_hidden(const struct path *path)
{
	const char *end = path->given + path->given_length;

	for (const char *name = path->given, *at = name; at <= end; at++) {
		if (at < end && *at != '/')
			continue;
		if (at - name == 3 && memcmp(name, "exe", 3) == 0)
			return true;
		if (*name >= '0' && *name <= '9' && task_hides(path->task, name_number(name, at - name)))
			return true;
		name = at + 1;
	}
	return false;
}

/* Rules know some links in /proc and /dev by their spelling, and only a walk treats those as it must. */
static bool may_ask_kernel(const struct path *path)
{
	return task_is_judge(path->task) && may_assume(path) && strncmp(path->given, "/proc/", 6) != 0 &&
	       !may_name_hidden(path) && (!task_lacks_openat2(path->task) || strncmp(path->given, "/dev/", 5) != 0);
}

/* Opens what the first `length` bytes lead to. */
static int open_through_links(struct path *path, size_t length, int flags)
{
	uint64_t resolve = task_lacks_openat2(path->task) ? 0 : RESOLVE_NO_MAGICLINKS;
	char after = path->given[length];

	path->given[length] = '\0';
	int file = open_pin(path->task, path_start(path), length ? path->given : ".", flags, resolve);
	path->given[length] = after;
	return file;
}

/* The start of the last component in the first `length` bytes. */
static size_t last_name_at(const char *text, size_t length)
{
	while (length && text[length - 1] != '/')
		length--;
	return length;
}

/* Without openat2 a link may have led on through /proc/self/fd. If it was the last component, the names differ. */
static bool may_be_hidden(const struct path *path, int file)
{
	return task_lacks_openat2(path->task) && path->follow &&
	       strcmp(path->given + last_name_at(path->given, path->given_length),
	              path->resolved + last_name_at(path->resolved, path->length)) != 0 &&
	       path->task->keeps_file(path->task, file);
}

/* The error with which the path ends at the component from `start` to `end`, or 0 if it may lead on. */
static int dead_end(struct path *path, int directory, size_t start, size_t end)
{
	struct stat status;
	char after = path->given[end];

	path->given[end] = '\0';
	int error = status_at(directory, path->given + start, &status);
	path->given[end] = after;
	if (error)
		return error == -ENOENT ? error : 0;
	return after && !S_ISDIR(status.st_mode) && !S_ISLNK(status.st_mode) ? -ENOTDIR : 0;
}

int path_resolve_missing(struct path *path)
{
	CLEANUP(raw_close) int directory = -ENOENT;
	size_t start = path->given_length + 1, end = 0, last = last_name_at(path->given, path->given_length);

	/* To name a directory costs more than to walk into one below the root. */
	if (!may_ask_kernel(path) || (path->given[0] == '/' && last_name_at(path->given, last - 1) <= 1))
		return 0;
	while (is_missing(directory) && start) {
		end = start - 1;
		start = last_name_at(path->given, end);
		directory = start == end ? -EINVAL : open_through_links(path, start, O_DIRECTORY);
	}

	int error = directory < 0 ? 0 : dead_end(path, directory, start, end);

	if (!error || !assume_below(path, name_of(path->task, directory, path->resolved), path->given + start))
		return 0;
	path->state = PATH_MISSING;
	path->type = 0;
	return error;
}

/* The first open's error is not the one to give: a link that has been swapped since may have led it elsewhere. */
bool path_pin_by_kernel(struct path *path, struct pin *pin)
{
	int flags = path->follow ? 0 : O_NOFOLLOW;
	int file = may_ask_kernel(path) ? open_through_links(path, path->given_length, flags) : -EINVAL;
	long length = file < 0 ? 0 : name_of(path->task, file, path->resolved);

	path->length = length > 0 ? length : 0;
	*pin = (struct pin){is_missing(file) ? path_resolve_missing(path) : 0, file < 0 ? -1 : file, .directory = -1};
	if (pin->error || (length > 0 && assume_resolved(path) && !may_be_hidden(path, file)))
		return true;
	pin_release(pin);
	return false;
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
