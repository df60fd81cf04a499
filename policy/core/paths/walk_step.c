/* The steps of a walk: down, up, and into the last component. */
#include "base/raw.h"
#include "policy/core/paths/naming.h"
#include "policy/core/paths/walk.h"

#include <errno.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>

static int type_of(int fd)
{
	struct stat status;
	int error = status_at(fd, "", &status);

	return error ? error : (int)(status.st_mode & S_IFMT);
}

/* The next components, as far as none is "..". */
struct stretch {
	size_t length;
	unsigned count;
	bool is_directory;
};

static struct stretch stretch_ahead(const struct walk *walk, bool with_last)
{
	struct stretch stretch = {0, 0, true};

	for (size_t at = 0; walk->rest[at];) {
		struct component next = component_at(walk->rest + at);

		if (dots(walk->rest + at, next.length) == 2 || (next.last && !with_last) ||
		    at + next.length >= PATH_MAX - 1)
			break;
		stretch = (struct stretch){at + next.length, stretch.count + 1, next.slash};
		for (at = stretch.length; walk->rest[at] == '/';)
			at++;
	}
	return stretch;
}

/* Without openat2, the proof that no link was followed is that the kernel names the file as the text does. */
static int open_if_so_named(struct walk *walk, struct stretch stretch)
{
	const struct path *path = walk->path;
	const char *root;

	if (stretch.count < 3 || path->resolve || judge_root_name(walk->task, &root))
		return -ENOSYS;

	int fd = walk_open(walk, stretch.length, stretch.is_directory ? O_DIRECTORY : 0, 0);

	if (fd >= 0 && name_of(walk->task, fd, walk->scratch) == (long)(path->length + 1 + stretch.length) &&
	    memcmp(walk->scratch, path->resolved, path->length) == 0 && walk->scratch[path->length] == '/' &&
	    memcmp(walk->scratch + path->length + 1, walk->rest, stretch.length) == 0)
		return fd;
	raw_close(&fd);
	return -ENOSYS;
}

/* Crosses as many components as one call can prove to hold no link. If it cannot, they are left for single steps. */
static int leap(struct walk *walk)
{
	struct stretch stretch = stretch_ahead(walk, walk->reach == REACH_FILE);

	walk->may_leap = false;
	if (stretch.length == 0)
		return 0;

	int fd = walk_open(walk, stretch.length, stretch.is_directory ? O_DIRECTORY : 0, RESOLVE_NO_SYMLINKS);

	if (fd == -ENOSYS)
		fd = open_if_so_named(walk, stretch);
	/* Most often only the last component is missing, or is a link. */
	if (fd == -ENOSYS && !stretch.is_directory)
		fd = open_if_so_named(walk, stretch = stretch_ahead(walk, false));
	/* EACCES may be fs.protected_symlinks, which spares a link that is not the last component. */
	if (fd == -ELOOP || fd == -EACCES || fd == -ENOSYS || fd == -EPERM)
		return 0;
	if (fd < 0)
		return fd;
	int type = stretch.is_directory ? S_IFDIR : type_of(fd);
	walk_move(walk, fd, type);
	return type < 0 ? type : walk_consume(walk, stretch.length);
}

/* The kernel stops ".." only at the judge's root, so the walk must stop it at another task's. */
static bool is_at_other_root(const struct walk *walk)
{
	const struct task *task = walk->task;
	struct stat here, root;

	if (task_shares_root(task))
		return false;
	/* By inode, since the root may be renamed. In doubt the walk stays where it is. */
	return status_at(walk->at, "", &here) < 0 || status_at(task->root(task), "", &root) < 0 ||
	       same_file(&here, &root) || (task->is_confined_to && task->is_confined_to(task, &here));
}

/* A directory may be moved while the walk stands in it, so its parent's name is not taken from its own. */
static int step_up(struct walk *walk)
{
	struct path *path = walk->path;
	const char *root;

	walk->may_leap = walk->knows_root = true;
	if (walk_is_scoped(walk) ? path->length == walk->top_length : is_at_other_root(walk)) {
		if (path->resolve & RESOLVE_BENEATH)
			return -EXDEV;
		walk->rest += 2;
		return 0;
	}
	int fd = walk_open(walk, 2, O_DIRECTORY, 0);
	if (fd < 0)
		return fd;
	walk_move(walk, fd, S_IFDIR);
	walk->rest += 2;
	drop_last_name(path);
	path->resolved[path->length] = '\0';

	if (judge_root_name(walk->task, &root) == 0 &&
	    name_leads_to(walk->task, path->length ? path->resolved : "/", fd))
		return 0;
	long length = name_of(walk->task, fd, walk->scratch);
	if (walk_is_scoped(walk) && length > 0 && strcmp(length == 1 ? "" : walk->scratch, path->resolved) != 0)
		return -EAGAIN;
	return walk_rename(walk, length);
}

int walk_stop(struct walk *walk, struct component last, int type)
{
	struct pin *pin = walk->pin;
	int error = walk_open_root(walk);

	if (error)
		return error;
	pin->directory = walk->at;
	pin->slash = last.slash;
	walk->at = -1;
	walk->type = type < 0 ? 0 : type;
	return walk_consume(walk, strlen(walk->rest));
}

/*
 * A number in /proc cannot be pinned as a directory and a name. A process's may be respelled "self", and a free
 * descriptor's may be the next pin's.
 */
static bool is_number_in_proc(const struct walk *walk, struct component next)
{
	struct statfs mount;

	return walk->path->length >= 5 && memcmp(walk->path->resolved, "/proc", 5) == 0 &&
	       name_number(walk->rest, next.length) >= 0 && RAW(fstatfs, walk->at, &mount) == 0 &&
	       mount.f_type == PROC_SUPER_MAGIC;
}

static int step_to_entry(struct walk *walk, struct component last)
{
	struct path *path = walk->path;
	struct stat status;
	int error = walk_open_root(walk);

	if (error)
		return error;
	/* No link was put in front of the last component, so it is also the end of the given text. */
	walk->pin->name = path->given + path->given_length - strlen(walk->rest);
	walk->rest[last.length] = '\0';
	error = status_at(walk->at, walk->rest, &status);
	if (error == -EACCES)
		return error;
	if (is_number_in_proc(walk, last) && (error || walk_hides(walk, last))) {
		walk->pin->name = "-"; /* a name that is missing there too, and can never appear */
		error = -ENOENT;
	}
	return walk_stop(walk, last, error ? error : (int)(status.st_mode & S_IFMT));
}

static int step(struct walk *walk)
{
	struct component next = component_at(walk->rest);
	size_t dot_count = dots(walk->rest, next.length);
	bool by_name = next.last && !dot_count && walk->reach != REACH_FILE;

	if (next.last && walk->reach == REACH_ENTRY)
		return step_to_entry(walk, next);
	if (dot_count == 2)
		return step_up(walk);

	/* O_DIRECTORY also triggers an automount, as passing through would. */
	int fd = next.slash ? walk_open(walk, next.length, O_NOFOLLOW | O_DIRECTORY, 0) : -ENOTDIR;
	int type = S_IFDIR;
	if (fd == -ENOTDIR) {
		fd = walk_open(walk, next.length, O_NOFOLLOW, 0);
		type = fd < 0 ? fd : type_of(fd);
	}
	if (by_name && next.slash && walk->reach == REACH_CREATE && (fd >= 0 || fd == -ENOENT)) {
		raw_close(&fd);
		return -EISDIR;
	}
	if (fd == -ENOENT && by_name && walk->reach == REACH_CREATE && !is_number_in_proc(walk, next))
		return walk_stop(walk, next, fd);
	if (fd < 0)
		return fd;
	if (type == S_IFLNK)
		return walk_link(walk, next, fd);
	if (type < 0 || (next.slash && type != S_IFDIR)) {
		raw_close(&fd);
		return type < 0 ? type : -ENOTDIR;
	}
	if (by_name && !(type == S_IFDIR && is_number_in_proc(walk, next))) {
		raw_close(&fd);
		return walk_stop(walk, next, type);
	}
	walk_move(walk, fd, type);
	return walk_consume(walk, next.length);
}

int walk_step(struct walk *walk)
{
	return walk->may_leap ? leap(walk) : step(walk);
}
