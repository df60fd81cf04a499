#include "policy/core/request/resolve.h"

#include "policy/core/tables/rows.h"

#include <fcntl.h>

enum reach request_reach(const struct request *request, unsigned index)
{
	const struct act *act = &request->acts[0];
	const struct call_row *row = &call_rows[request->call];

	/* Without openat2, an open in a directory would show an O_NOFOLLOW that the program did not ask for. */
	if (act->operation == OP_open && (act->fields[FIELD_open_flags] & (O_PATH | O_NOFOLLOW)) == O_PATH)
		return REACH_FILE;
	if (act->operation == OP_open)
		return act->fields[FIELD_open_flags] & O_CREAT ? REACH_CREATE : REACH_OPEN;
	if (act->operation == OP_bind || (index < row->path_count && path_rules[row->first_path + index].is_entry))
		return REACH_ENTRY;
	return REACH_FILE;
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
