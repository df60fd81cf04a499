#include "policy/paths/resolve.h"

#include "base/raw.h"
#include "policy/paths/host.h"
#include "policy/paths/naming.h"
#include "policy/paths/walk.h"

#include <errno.h>

uint64_t request_open_flags(const struct request *request)
{
	switch (request->call) {
	case CALL_creat:
		return O_CREAT | O_WRONLY | O_TRUNC;
	case CALL_open:
		return (uint32_t)request->arguments[1];
	case CALL_openat:
		return (uint32_t)request->arguments[2];
	default:
		return request->how.flags;
	}
}

enum reach request_reach(const struct request *request, unsigned index)
{
	switch (request->call) {
	case CALL_creat:
	case CALL_open:
	case CALL_openat:
	case CALL_openat2:
		return (request_open_flags(request) & (O_CREAT | O_PATH)) == O_CREAT ? REACH_CREATE : REACH_OPEN;
	case CALL_link:
	case CALL_linkat:
		return index == 0 ? REACH_FILE : REACH_ENTRY;
	case CALL_bind:
	case CALL_mkdir:
	case CALL_mkdirat:
	case CALL_mknod:
	case CALL_mknodat:
	case CALL_rename:
	case CALL_renameat:
	case CALL_renameat2:
	case CALL_rmdir:
	case CALL_symlink:
	case CALL_symlinkat:
	case CALL_unlink:
	case CALL_unlinkat:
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

int path_resolve(struct path *path)
{
	struct pin pin;
	int error = path_pin(path, REACH_FILE, &pin, NULL);

	pin_release(&pin);
	return error;
}
