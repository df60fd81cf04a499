/*
 * RLIMIT_NOFILE: finds numbers for temporary descriptors when the program has used up its limit.
 *
 * Those numbers lie between the soft and the hard limit, and the soft limit is lifted while they are needed. A program
 * that lowers its hard limit is shown the new value, but the real one stays a little higher. Where the two limits are
 * equal for another reason, the runtime holds spare descriptors, and closes them to free their numbers.
 */
#pragma once

#include "sandboxd/runtime/cpu/call_maker.h"

#include <sys/resource.h>

/* Whether the limits leave no room. The second then opens the spare descriptors. */
bool limit_needs_spares(struct rlimit real);
void limit_keep_spares(void);

/*
 * With true, frees some numbers and keeps other threads from taking them. With false, once the pins are open, restores
 * the limit. The other threads go on at temporaries_end().
 */
void limit_make_room(bool is_needed);

/* getrlimit, setrlimit and prlimit64. */
call_maker make_limit;
