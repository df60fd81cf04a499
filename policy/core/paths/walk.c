/* The start and the end of a walk along a path, and the state that its steps share. */
#include "policy/core/paths/walk.h"

#include "base/raw.h"
#include "policy/core/paths/naming.h"

#include <errno.h>
#include <string.h>

int walk_open(struct walk *walk, size_t length, int flags, uint64_t resolve)
{
	char *name = walk->rest, after = name[length];

	walk->rest[length] = '\0';
	if (walk->at == WALK_AT_ROOT)
		*--name = '/';
	int fd = open_pin(walk->task, walk->at, name, flags, resolve | (walk->path->resolve & RESOLVE_NO_XDEV));
	walk->rest[length] = after;
	return fd;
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
	const struct task *task = walk->task;
	struct path *path = walk->path;
	const char *root;

	if (path->resolve & RESOLVE_IN_ROOT) {
		int top = RAW(fcntl, walk->top, F_DUPFD_CLOEXEC, 0);

		walk_move(walk, top, S_IFDIR);
		path->length = walk->top_length;
		return top < 0 ? top : 0;
	}
	path->length = task->root_name(task, &root);
	memcpy(path->resolved, root, path->length);
	walk_move(walk, task_shares_root(task) ? WALK_AT_ROOT : open_pin(task, task->root(task), ".", 0, 0), S_IFDIR);
	if (walk->at < 0 && walk->at != WALK_AT_ROOT)
		return walk->at;
	return path->resolve & RESOLVE_BENEATH ? -EXDEV : 0;
}

int walk_open_root(struct walk *walk)
{
	if (walk->at == WALK_AT_ROOT)
		walk->at = open_pin(walk->task, AT_FDCWD, "/", 0, 0);
	return walk->at < 0 ? walk->at : 0;
}

/* The directory is pinned before it is named, since another thread may change what the descriptor stands for. */
static int start(struct walk *walk)
{
	const struct path *path = walk->path;

	if (path->given[0] == '/' && !(path->resolve & RESOLVE_IN_ROOT))
		return walk_to_root(walk);

	int from = path_start(path);

	walk_move(walk, open_pin(walk->task, from, ".", 0, 0), S_IFDIR);
	int error = walk_rename(walk, name_of(walk->task, walk->at < 0 ? from : walk->at, walk->scratch));
	if (walk->at < 0 || error)
		return walk->at < 0 ? walk->at : error;
	if (!walk_is_scoped(walk))
		return 0;
	walk->top_length = path->length;
	walk->top = RAW(fcntl, walk->at, F_DUPFD_CLOEXEC, 0);
	return walk->top < 0 ? walk->top : 0;
}

static int walk_to_end(struct walk *walk)
{
	int error = start(walk);

	while (!error) {
		while (*walk->rest == '/')
			walk->rest++;
		if (!*walk->rest)
			return walk->pin->directory >= 0 ? 0 : walk_open_root(walk);
		error = walk_step(walk);
	}
	return error;
}

/* These errors come from the judge and not from the path, so the path must not be judged as missing. */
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
	long length = name_respell(walk->task, path->resolved, path->length);
	if (length < 0)
		return length;
	path->length = length;
	path->type = error ? 0 : walk->type;
	path->state = path->type ? PATH_EXISTS : PATH_MISSING;

	pin->error = error;
	if (error)
		return 0;
	if (pin->directory >= 0) {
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
	walk.task = path->task;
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
