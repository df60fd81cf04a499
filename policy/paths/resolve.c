#include "policy/paths/resolve.h"

#include "base/raw.h"
#include "policy/paths/host.h"
#include "policy/paths/naming.h"
#include "policy/paths/walk.h"

#include <errno.h>

enum reach request_reach(const struct request *request, unsigned index)
{
	const struct act *act = &request->acts[0];

	switch (act->operation) {
	case OP_open:
		return act->fields[FIELD_open_flags] & O_CREAT ? REACH_CREATE : REACH_OPEN;
	case OP_link:
		return index == 0 ? REACH_FILE : REACH_ENTRY;
	case OP_bind:
	case OP_mkdir:
	case OP_mknod:
	case OP_rename:
	case OP_rmdir:
	case OP_symlink:
	case OP_unlink:
		return REACH_ENTRY;
	default:
		return REACH_FILE;
	}
}

static int resolve_descriptor(struct path *path)
{
	struct stat status;
	int error = status_at(path->directory, "", &status);
	long length = error ? error : name_for_rules(path->directory, path->resolved);

	if (length < 0)
		return length;
	path->length = length;
	path->type = status.st_mode & S_IFMT;
	path->state = PATH_EXISTS;
	return 0;
}

int path_pin(struct path *path, enum reach reach, struct pin *pin, const struct pin *held)
{
	int from = path->directory;

	*pin = (struct pin){.file = -1, .folder = -1};
	if (!path->by_descriptor && path->given_length == 0)
		return -ENOENT;
	if (path->by_descriptor || path->given[0] != '/' || (path->resolve & RESOLVE_IN_ROOT))
		if (from >= 0 && (host_hides(from) || (held && (from == held->file || from == held->folder))))
			return -EBADF;
	return path->by_descriptor ? resolve_descriptor(path) : walk_path(path, reach, pin, held);
}

void pin_release(struct pin *pin)
{
	raw_close(&pin->file);
	raw_close(&pin->folder);
	pin->file = pin->folder = -1;
}

int request_pin(struct request *request, struct pin *pins)
{
	for (unsigned i = 0; i < request->path_count; i++) {
		int error = path_pin(&request->paths[i], request_reach(request, i), &pins[i], i ? &pins[0] : NULL);

		if (error) {
			pin_release(&pins[0]);
			return error;
		}
	}
	return 0;
}

void request_unpin(const struct request *request, struct pin *pins)
{
	for (unsigned i = 0; i < request->path_count; i++)
		pin_release(&pins[i]);
}

int request_resolve(struct request *request)
{
	struct pin pins[COUNT(request->paths)];
	int error = request_pin(request, pins);

	if (!error)
		request_unpin(request, pins);
	return error;
}
