/* The start of a resolution: a path with text is walked, and one without is named by its descriptor. */
#include "policy/core/paths/pin.h"

#include "base/raw.h"
#include "policy/core/paths/naming.h"
#include "policy/core/paths/walk.h"

#include <errno.h>
#include <linux/openat2.h>

static int resolve_descriptor(struct path *path, int fd)
{
	struct stat status;
	int error = status_at(fd, "", &status);
	long length = error ? error : name_for_rules(path->task, fd, path->directory, path->resolved);

	if (length < 0)
		return length;
	path->length = length;
	path->type = status.st_mode & S_IFMT;
	path->state = PATH_EXISTS;
	return 0;
}

int path_pin(struct path *path, enum reach reach, struct pin *pin, const struct pin *held)
{
	*pin = (struct pin){.file = -1, .directory = -1};
	if (!path->by_descriptor && path->given_length == 0)
		return -ENOENT;
	if (!path->by_descriptor && path->given[0] == '/' && !(path->resolve & RESOLVE_IN_ROOT))
		return walk_path(path, reach, pin, held);

	int from = path_start(path);

	if (from == -EBADF || (from >= 0 && held && (from == held->file || from == held->directory)))
		return -EBADF;
	return path->by_descriptor ? resolve_descriptor(path, from) : walk_path(path, reach, pin, held);
}

/* It is the pin that gets named, since another thread may put a different file behind the task's descriptor. */
int path_pin_descriptor(struct path *path, struct pin *pin)
{
	int from = path_start(path);

	*pin = (struct pin){.file = -1, .directory = -1};
	if (from != AT_FDCWD && RAW(fcntl, from, F_GETFD) < 0)
		return -EBADF;

	int file = open_again(path->task, from, O_PATH | O_CLOEXEC);
	int error = file < 0 ? file : resolve_descriptor(path, file);

	if (error)
		raw_close(&file);
	else
		pin->file = file;
	return error;
}

void pin_release(struct pin *pin)
{
	raw_close(&pin->file);
	raw_close(&pin->directory);
	pin->file = pin->directory = -1;
}
