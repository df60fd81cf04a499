#include "policy/paths/walk.h"

#include "base/raw.h"
#include "policy/paths/host.h"
#include "policy/paths/naming.h"

#include <errno.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>

static struct component component_at(const char *text)
{
	const char *end = text;

	while (*end && *end != '/')
		end++;
	struct component component = {.length = end - text, .slash = *end == '/'};
	while (*end == '/')
		end++;
	component.last = !*end;
	return component;
}

/* 1 for ".", 2 for "..", or else 0. */
static size_t dots(const char *text, size_t length)
{
	return length && length <= 2 && text[0] == '.' && text[length - 1] == '.' ? length : 0;
}

int walk_open(struct walk *walk, size_t length, int flags, uint64_t resolve)
{
	char *name = walk->rest, after = name[length];

	walk->rest[length] = '\0';
	if (walk->at == WALK_AT_ROOT)
		*--name = '/';
	int fd = open_pin(walk->at, name, flags, resolve | (walk->path->resolve & RESOLVE_NO_XDEV));
	walk->rest[length] = after;
	return fd;
}

static void drop_last_name(struct path *path)
{
	while (path->length && path->resolved[--path->length] != '/')
		;
}

int walk_consume(struct walk *walk, size_t length)
{
	struct path *path = walk->path;

	for (const char *end = walk->rest + length; walk->rest < end;) {
		size_t size = component_at(walk->rest).length;

		if (dots(walk->rest, size) == 2) {
			drop_last_name(path);
		} else if (size && !dots(walk->rest, size)) {
			if (path->length + 1 + size >= PATH_MAX)
				return walk_rename(walk, -ENAMETOOLONG);
			path->resolved[path->length] = '/';
			memcpy(path->resolved + path->length + 1, walk->rest, size);
			path->length += 1 + size;
		}
		walk->rest += size ? size : 1;
	}
	return 0;
}

void walk_move(struct walk *walk, int fd, uint32_t type)
{
	raw_close(&walk->at);
	walk->at = fd;
	walk->type = type;
}

int walk_rename(struct walk *walk, long length)
{
	if (length <= 0) {
		walk->nameless = true;
		return length ? length : -ENOTDIR;
	}
	memcpy(walk->path->resolved, walk->scratch, length);
	walk->path->length = length == 1 ? 0 : length;
	return 0;
}

int walk_to_root(struct walk *walk)
{
	struct path *path = walk->path;
	const char *root;

	if (path->resolve & RESOLVE_IN_ROOT) {
		int top = RAW(fcntl, walk->top, F_DUPFD_CLOEXEC, 0);

		walk_move(walk, top, S_IFDIR);
		path->length = walk->top_length;
		return top < 0 ? top : 0;
	}
	walk_move(walk, WALK_AT_ROOT, S_IFDIR);
	path->length = host_root(&root);
	memcpy(path->resolved, root, path->length);
	return path->resolve & RESOLVE_BENEATH ? -EXDEV : 0;
}

static int open_root(struct walk *walk)
{
	if (walk->at == WALK_AT_ROOT)
		walk->at = open_pin(AT_FDCWD, "/", 0, 0);
	return walk->at < 0 ? walk->at : 0;
}

/* The folder is pinned before it is named, since another thread may change what the descriptor stands for. */
static int start(struct walk *walk)
{
	const struct path *path = walk->path;

	if (path->given[0] == '/' && !(path->resolve & RESOLVE_IN_ROOT))
		return walk_to_root(walk);
	walk_move(walk, open_pin(path->directory, ".", 0, 0), S_IFDIR);
	int error = walk_rename(walk, name_of(walk->at < 0 ? path->directory : walk->at, walk->scratch));
	if (walk->at < 0 || error)
		return walk->at < 0 ? walk->at : error;
	if (!walk_is_scoped(walk))
		return 0;
	walk->top_length = path->length;
	walk->top = RAW(fcntl, walk->at, F_DUPFD_CLOEXEC, 0);
	return walk->top < 0 ? walk->top : 0;
}

static int type_of(int fd)
{
	struct stat status;
	int error = status_at(fd, "", &status);

	return error ? error : (int)(status.st_mode & S_IFMT);
}

/* Crosses as many components as one call can prove to hold no link. If it cannot, they are left for single steps. */
static int leap(struct walk *walk)
{
	size_t length = 0;
	bool folder = true;

	for (size_t at = 0; walk->rest[at];) {
		struct component next = component_at(walk->rest + at);

		if (dots(walk->rest + at, next.length) == 2 || (next.last && walk->reach != REACH_FILE) ||
		    at + next.length >= PATH_MAX - 1)
			break;
		length = at + next.length;
		folder = next.slash;
		for (at = length; walk->rest[at] == '/';)
			at++;
	}
	walk->may_leap = false;
	if (length == 0)
		return 0;

	int fd = walk_open(walk, length, folder ? O_DIRECTORY : 0, RESOLVE_NO_SYMLINKS);
	/* EACCES may be fs.protected_symlinks, which spares a link that is not the last component. */
	if (fd == -ELOOP || fd == -EACCES || fd == -ENOSYS || fd == -EPERM)
		return 0;
	if (fd < 0)
		return fd;
	int type = folder ? S_IFDIR : type_of(fd);
	walk_move(walk, fd, type);
	return type < 0 ? type : walk_consume(walk, length);
}

/* A folder may be moved while the walk stands in it, so its parent's name is not taken from its own. */
static int step_up(struct walk *walk)
{
	struct path *path = walk->path;
	const char *root;

	walk->may_leap = walk->knows_root = true;
	if (walk_is_scoped(walk) && path->length == walk->top_length) {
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

	if (host_root(&root) == 0 && name_leads_to(path->length ? path->resolved : "/", fd))
		return 0;
	long length = name_of(fd, walk->scratch);
	if (walk_is_scoped(walk) && length > 0 && strcmp(length == 1 ? "" : walk->scratch, path->resolved) != 0)
		return -EAGAIN;
	return walk_rename(walk, length);
}

int walk_stop(struct walk *walk, struct component last, int type)
{
	struct pin *pin = walk->pin;
	int error = open_root(walk);

	if (error)
		return error;
	pin->folder = walk->at;
	pin->slash = last.slash;
	walk->at = -1;
	walk->type = type < 0 ? 0 : type;
	return walk_consume(walk, strlen(walk->rest));
}

/* A process, which may be respelled and then not be found by its name; or a descriptor, which may become a pin. */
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
	int error = open_root(walk);

	if (error)
		return error;
	/* No link was put in front of the last component, so it is also the end of the given text. */
	walk->pin->name = path->given + path->given_length - strlen(walk->rest);
	walk->rest[last.length] = '\0';
	error = status_at(walk->at, walk->rest, &status);
	if (error == -EACCES)
		return error;
	if (is_number_in_proc(walk, last) && (error || walk_hides(walk, last))) {
		walk->pin->name = "-"; /* is missing too, and stays so */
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

static int walk_to_end(struct walk *walk)
{
	int error = start(walk);

	while (!error) {
		while (*walk->rest == '/')
			walk->rest++;
		if (!*walk->rest)
			return walk->pin->folder >= 0 ? 0 : open_root(walk);
		error = walk->may_leap ? leap(walk) : step(walk);
	}
	return error;
}

/* These say nothing about the path, so there is nothing to judge. */
static bool is_shortage(int error)
{
	return error == -EMFILE || error == -ENFILE || error == -ENOMEM || error == -EINTR;
}

static int finish(struct walk *walk, int error)
{
	struct path *path = walk->path;
	struct pin *pin = walk->pin;

	if (is_shortage(error) || walk->nameless || walk_consume(walk, strlen(walk->rest)) < 0)
		return error;
	if (path->length == 0)
		path->resolved[path->length++] = '/';
	path->resolved[path->length] = '\0';
	long length = name_respell(path->resolved, path->length);
	if (length < 0)
		return length;
	path->length = length;
	path->type = error ? 0 : walk->type;
	path->state = path->type ? PATH_EXISTS : PATH_MISSING;

	pin->error = error;
	if (error)
		return 0;
	if (pin->folder >= 0) {
		if (!pin->name)
			pin->name = strrchr(path->resolved, '/') + 1;
	} else if (walk->reach == REACH_ENTRY) {
		pin->name = path->given; /* nothing but slashes */
	} else {
		pin->file = walk->at;
		walk->at = -1;
	}
	return 0;
}

int walk_path(struct path *path, enum reach reach, struct pin *pin, const struct pin *held)
{
	struct walk walk; /* its buffers stay untouched until they are needed */

	memset(&walk, 0, offsetof(struct walk, scratch));
	walk.path = path;
	walk.pin = pin;
	walk.held = held;
	walk.reach = reach;
	walk.at = walk.top = -1;
	walk.may_leap = true;
	walk.knows_root = path->given[0] == '/';
	walk.rest = walk.text + sizeof walk.text - path->given_length - 1;
	memcpy(walk.rest, path->given, path->given_length + 1);

	int error = finish(&walk, walk_to_end(&walk));
	raw_close(&walk.at);
	raw_close(&walk.top);
	if (error || pin->error)
		pin_release(pin);
	return error;
}
