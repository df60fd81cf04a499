/*
 * Room for temporary descriptors when the program's table is full.
 *
 * The room lies between the soft and the hard RLIMIT_NOFILE, and the soft limit is lifted while it is needed. A program
 * that lowers its hard limit is shown the new value, but the real one stays a little higher. Where the two limits are
 * equal for another reason, the runtime keeps spare descriptors, and closes them to make room.
 */
#pragma once

#include "sandboxd/runtime/call.h"

#include <sys/resource.h>

/* Opens the spare descriptors, if the limits leave no room. */
void limit_keep_spares(void);

/* Makes room, and keeps other threads from using it. Pass the result to limit_restore() once the pins are open. */
struct lifted {
	bool is_lifted;
	struct rlimit limit;
};
struct lifted limit_make_room(void);
void limit_restore(const struct lifted *lifted);

/* getrlimit, setrlimit and prlimit64. */
call_handler handle_limit;
