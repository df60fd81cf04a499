/* Pins may be descriptors in the task's own table. This keeps them from changing what the task gets. */
#include "base/raw.h"
#include "sandboxd/monitor/steps.h"

#include <fcntl.h>

/*
 * An open must return the lowest free number, which the pin has just taken. Moving the new descriptor down afterwards
 * would close a copy of it, and so drop the task's POSIX locks on the file.
 */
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

static int take(struct request *request, struct pin *pins)
{
	enum style style = style_of(request);
	bool opens_again = (style == STYLE_OPEN || style == STYLE_EXEC) && request->paths[0].by_descriptor;
	int error = opens_again ? path_pin_descriptor(request->paths, pins) : request_pin(request, pins);

	if (error || !forms[request->call].opens || request->path_count == 0)
		return error;
	error = move_up(pins[0].file >= 0 ? &pins[0].file : &pins[0].directory);
	if (error)
		request_unpin(request, pins);
	return error;
}

/* The kernel takes a descriptor before it looks at a path. */
static bool table_is_full(void)
{
	return RAW(openat, -1, "x", O_PATH) == -EMFILE;
}

int pins_take(const struct call *call, struct request *request, struct pin *pins)
{
	int error = take(request, pins);

	if (error != -EMFILE || !call->monitor->make_room || (forms[request->call].opens && table_is_full()))
		return error;
	call->monitor->make_room(true);
	error = take(request, pins);
	call->monitor->make_room(false);
	return error;
}

bool pin_has_path(const struct task *task, int pin, struct proc_link *link)
{
	struct stat reached, pinned;

	proc_link_to(task, link, pin);
	return RAW(newfstatat, AT_FDCWD, link->absolute, &reached, 0) == 0 && status_at(pin, "", &pinned) == 0 &&
	       same_file(&reached, &pinned);
}
