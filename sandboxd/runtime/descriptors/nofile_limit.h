/*
 * Room for temporary descriptors when the program's table is full.
 *
 * The room lies between the soft and the hard RLIMIT_NOFILE, and the soft limit is lifted while it is needed. A program
 * that lowers its hard limit is shown the new value, but the real one stays a little higher. Where the two limits are
 * equal for another reason, the runtime keeps spare descriptors, and closes them to make room.
 */
#pragma once

#include "sandboxd/runtime/cpu/call_maker.h"

/* Opens the spare descriptors, if the limits leave no room. */
void limit_keep_spares(void);

/* With true, makes room and keeps other threads from using it. With false, once the pins are open, lets them go on. */
void limit_make_room(bool is_needed);

/* getrlimit, setrlimit and prlimit64. */
call_maker make_limit;
