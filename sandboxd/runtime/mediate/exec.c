/* Finds, judges and pins the file that an exec names. */
#include "base/raw.h"
#include "policy/paths/host.h"
#include "sandboxd/runtime/mediate/parts.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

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

bool mediate_exec(struct call *call, struct request *request, bool judged, long *result)
{
	static const struct plan unsettled = {.needs = NEED_ALL};
	struct path *path = &request->paths[0];
	struct pin pins[COUNT(request->paths)];

	*result = path->by_descriptor ? pin_descriptor(path, pins) : pins_take(request, pins, false);
	if (*result < 0) {
		if (judged || path->by_descriptor || !is_naming_failure(*result))
			return false;
		*result = open_pin(path->directory, path->given, path->follow ? 0 : O_NOFOLLOW, 0);
		return *result >= 0;
	}
	if (decide(call, judged ? &unsettled : NULL, request, result)) {
		*result = pins[0].error ? pins[0].error : path->type == S_IFLNK ? -ELOOP : pins[0].file;
		if (*result >= 0)
			return true;
	}
	pin_release(pins);
	return false;
}
