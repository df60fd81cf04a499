/* How much of each rule the floor holds against code that skips the monitor. */
#pragma once

#include "guards/floor/landlock.h"

enum hold {
	HOLD_NOT_NEEDED, /* the rule decides no call of this CPU */
	HOLD_EXACT,      /* where the rule decides, the floor permits or refuses as it does */
	HOLD_WIDER,      /* the floor holds a part */
	HOLD_MONITOR_ONLY,
};

struct mark {
	uint8_t hold;      /* enum hold */
	bool fails_strict; /* it restricts files or the network, and the kernel does not hold that */
	const char *why;   /* for all but an exact rule */
	bool is_minor;     /* what is not held is what no floor holds under any policy, such as look-ups */
	bool has_cause;
	uint32_t cause;     /* another rule, because of which this one is not held */
	const char *remedy; /* a change to the rules that would help, or NULL */
};

/*
 * One for each rule of the image, to free(); or NULL. The filter must have been written, and the reasons last as long
 * as `landlock`. Under the full floor, that is the supervisor's ruleset.
 */
struct mark *floor_marks(struct floor *floor, struct landlock *landlock);

static inline bool mark_is_held(const struct mark *mark)
{
	return mark->hold <= HOLD_EXACT || (mark->hold == HOLD_WIDER && mark->is_minor);
}

/* What would make the rule hold, or hold better, given its mark under the full floor; or NULL. */
const char *mark_remedy(const struct mark *mark, const struct mark *under_full);

/* The calls that the runtime makes for itself; NULL past the last. */
const struct grant *floor_runtime_call(const struct floor *floor, size_t index);
