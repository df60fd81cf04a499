/* What is particular to an exec: its arguments are judged too, and its file is handed on as a pin. */
#include "sandboxd/monitor/steps.h"

#include <fcntl.h>

/* The larger is asked for only if it must be, since it counts against RLIMIT_AS. The kernel takes at most 6 MiB. */
static const size_t argv_sizes[] = {256UL << 10, 8UL << 20};

int exec_read(const struct call *call, struct request *request, int error)
{
	uint64_t known = AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_EXECVE_CHECK;

	if (request->acts[0].fields[FIELD_execve_flags] & ~known)
		return -EINVAL;
	if (error)
		return error;
	for (size_t i = 0; i < COUNT(argv_sizes); i++) {
		struct arena arena = {.base = call->monitor->scratch(argv_sizes[i]), .size = argv_sizes[i]};

		error = arena.base ? request_read_argv(request, &arena, SIZE_MAX) : -ENOMEM;
		/* The kernel gives a program without arguments an empty one. */
		if (!error && !request->argv[0])
			*(const char **)request->argv = "";
		if (error != -ENOBUFS)
			return error;
	}
	return -E2BIG;
}

static struct outcome handing_on(int pin)
{
	return pin < 0 ? returning(pin) : (struct outcome){OUTCOME_PERMIT, pin};
}

struct outcome exec_pinned(const struct request *request, struct pin *pin)
{
	int file = pin->error ? pin->error : request->paths[0].type == S_IFLNK ? -ELOOP : pin->file;

	if (file >= 0)
		pin->file = -1;
	return handing_on(file);
}

struct outcome exec_unnamed(const struct request *request, int error)
{
	const struct path *path = request->paths;

	if (path->by_descriptor || !task_is_judge(path->task))
		return returning(error);
	return handing_on(open_pin(path->task, path_start(path), path->given, path->follow ? 0 : O_NOFOLLOW, 0));
}
