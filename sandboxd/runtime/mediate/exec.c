/* Finds, judges and pins the file that an exec names. */
#include "base/raw.h"
#include "sandboxd/runtime/mediate/parts.h"

#include <errno.h>
#include <fcntl.h>

/* The loader's path always holds links, and a program's often. The kernel follows them far sooner than a walk. */
static int pin_through_links(const struct call *call, struct request *request, bool judged)
{
	int pin = may_judge_twice(call) && request->paths[0].follow ? path_assume_through_links(request->paths) : -1;

	if (pin < 0 || !judged || permits_quietly(call, request))
		return pin;
	raw_close(&pin);
	return -1;
}

bool mediate_exec(struct call *call, struct request *request, bool judged, long *result)
{
	static const struct plan unsettled = {.needs = NEED_ALL};
	struct path *path = &request->paths[0];
	struct pin pins[COUNT(request->paths)];

	*result = pin_through_links(call, request, judged);
	if (*result >= 0)
		return true;
	*result = pins_take(request, pins, false);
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
