/* Shifts the wall clock: handler("clock.so", FUNCTION, SECONDS). The clocks that measure intervals stay as they are. */
#include "number.h"

#include <detox/handler.h>
#include <errno.h>
#include <string.h>
#include <time.h>

DETOX_HANDLER(0);

const char *detox_init(const char *function, int count, const char *const *arguments, void **state)
{
	long *shift = *state = detox_allocate(sizeof *shift);

	(void)function;
	return shift && count == 1 && read_number(arguments[0], shift) ? NULL : "give the shift in seconds";
}

static bool is_wall_clock(long clock)
{
	return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_REALTIME_ALARM ||
	       clock == CLOCK_TAI;
}

/* For clock_gettime, gettimeofday and time. Each structure starts with its seconds. */
long reading(struct detox_call *call, void *state)
{
	long shift = *(long *)state, result = detox_perform(call), seconds;
	uintptr_t time = detox_get(call, "time");

	/* The last two have no argument "clock", which then reads as 0: CLOCK_REALTIME. */
	if (result < 0 || !is_wall_clock(detox_get(call, "clock")))
		return result;
	if (time && detox_read(&seconds, time, sizeof seconds) == 0) {
		seconds += shift;
		detox_write(time, &seconds, sizeof seconds);
	}
	return strcmp(detox_name(call), "time") == 0 ? result + shift : result;
}

/* For calls that wait until a time of the wall clock, which the program has worked out from the shifted one. */
long deadline(struct detox_call *call, void *state)
{
	const char *name = strcmp(detox_operation(call), "futex") == 0 ? "timeout" : "time";
	struct timespec time;

	if (!detox_get(call, name))
		return detox_allow(call);
	if (detox_read(&time, detox_get(call, name), sizeof time) < 0)
		return -EFAULT;
	time.tv_sec = time.tv_sec > *(long *)state ? time.tv_sec - *(long *)state : 0;
	detox_set(call, name, (long)&time);
	return detox_perform(call);
}
