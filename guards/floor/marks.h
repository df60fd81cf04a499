/* How much of each rule the kernel holds against code that skips the monitor. */
#pragma once

#include "guards/floor/landlock.h"

enum hold {
	HOLD_NOT_NEEDED, /* the rule decides no call of this CPU */
	HOLD_EXACT,      /* where the rule decides, the kernel permits or refuses as it does */
	HOLD_WIDER,      /* the kernel holds a part */
	HOLD_MONITOR_ONLY,
};

struct mark {
	uint8_t hold;      /* enum hold */
	bool fails_strict; /* it restricts files or the network, and the kernel does not hold that */
	const char *why;   /* for all but an exact rule */
};

/*
 * One for each rule of the image, to free(); or NULL. The filter must have been written, and the reasons last as long
 * as `landlock`.
 */
struct mark *floor_marks(struct floor *floor, struct landlock *landlock);

/* The calls that the runtime makes for itself; NULL past the last. */
const struct grant *floor_runtime_call(const struct floor *floor, size_t index);
