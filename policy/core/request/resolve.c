#include "policy/core/request/resolve.h"

#include <fcntl.h>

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
