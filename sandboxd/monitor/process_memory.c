/*
 * A write to /proc/PID/mem ignores page protection and seals, so under no policy can that file be opened for writing.
 */
#include "base/raw.h"
#include "sandboxd/monitor/steps.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>

bool is_called_mem(const char *path, size_t length)
{
	return length >= 3 && path[length - 1] == 'm' && memcmp(path + length - 3, "mem", 3) == 0 &&
	       (length == 3 || path[length - 4] == '/');
}

bool could_write_memory(const struct request *request)
{
	if (style_of(request) == STYLE_OPEN)
		return (request->acts[0].fields[FIELD_open_flags] & O_ACCMODE) != O_RDONLY;
	/* A mount of the file would give it another name. */
	return request->call == CALL_open_tree || request->call == CALL_open_tree_attr ||
	       (request->call == CALL_mount && request->path_count == 2);
}

static int reached(const struct path *path, const struct pin *pin)
{
	return pin->file >= 0 ? pin->file : pin->directory >= 0 ? pin->directory : path_start(path);
}

bool would_write_memory(const struct request *request, const struct pin *pins)
{
	if (!could_write_memory(request))
		return false;

	const struct path *path = &request->paths[request->path_count - 1];
	const struct pin *pin = &pins[request->path_count - 1];
	struct statfs mount;

	return !pin->error && is_called_mem(path->resolved, path->length) &&
	       (RAW(fstatfs, reached(path, pin), &mount) < 0 || mount.f_type == PROC_SUPER_MAGIC);
}

bool would_reach_judge(const struct request *request, const struct pin *pins)
{
	for (unsigned i = 0; request->task->is_kept_from && i < request->path_count; i++)
		if (!pins[i].error && task_is_kept_from(request->task, reached(&request->paths[i], &pins[i])))
			return true;
	return false;
}
