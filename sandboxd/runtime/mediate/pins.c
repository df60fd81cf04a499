/* Pins are descriptors in the program's own table. This keeps them from changing what the program gets. */
#include "base/raw.h"
#include "policy/paths/host.h"
#include "sandboxd/runtime/descriptors/limit.h"
#include "sandboxd/runtime/mediate/parts.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

/* The pin has to move before the open, not the new descriptor after it: closing a copy of that would drop locks. */
static int move_up(int *pin)
{
	if (*pin < 0)
		return 0;
	int higher = RAW(fcntl, *pin, F_DUPFD_CLOEXEC, *pin + 1);
	if (higher < 0)
		return -EMFILE;
	raw_close(pin);
	*pin = higher;
	return 0;
}

/* It is the pin that gets named, since another thread may put a different file behind the program's descriptor. */
static int pin_descriptor(struct path *path, struct pin *pin)
{
	int given = path->directory;

	if (host_hides(given) || (given != AT_FDCWD && RAW(fcntl, given, F_GETFD) < 0))
		return -EBADF;
	int file = open_again(given, O_PATH | O_CLOEXEC);
	if (file < 0)
		return file;
	path->directory = file;
	int error = path_pin(path, REACH_FILE, pin, NULL);
	path->directory = given;
	if (error) {
		raw_close(&file);
		return error;
	}
	pin->file = file;
	if (strncmp(path->resolved, OWN_DESCRIPTORS, strlen(OWN_DESCRIPTORS)) == 0)
		path->length = name_by_number(given, path->resolved);
	return 0;
}

static int take(struct request *request, struct pin *pins, bool opens)
{
	bool reopens =
	        (call_is_open(request->call) || request->call == CALL_execveat) && request->paths[0].by_descriptor;
	int error = reopens ? pin_descriptor(request->paths, pins) : request_pin(request, pins);

	if (error || !opens || request->path_count == 0)
		return error;
	error = move_up(pins[0].file >= 0 ? &pins[0].file : &pins[0].folder);
	if (error)
		request_unpin(request, pins);
	return error;
}

int pins_take(struct request *request, struct pin *pins, bool opens)
{
	int error = take(request, pins, opens);

	/* The kernel takes a descriptor before it looks at a path, so this tells whether the call itself would get one.
	 */
	if (error != -EMFILE || (opens && RAW(openat, -1, "x", O_PATH) == -EMFILE))
		return error;

	struct lifted lifted = limit_make_room();

	error = take(request, pins, opens);
	limit_restore(&lifted);
	return error;
}

bool pin_has_path(int pin, struct proc_link *link)
{
	struct stat reached, pinned;

	proc_link_to(link, pin);
	return RAW(newfstatat, AT_FDCWD, link->absolute, &reached, 0) == 0 && status_at(pin, "", &pinned) == 0 &&
	       same_file(&reached, &pinned);
}

long mediate_path_of(int fd, char path[PATH_MAX])
{
	return name_for_rules(fd, path);
}
