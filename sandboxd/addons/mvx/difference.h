/* Compares a follower's call with the leader's, and says how they differ. */
#pragma once

#include "sandboxd/addons/mvx/buffers.h"
#include "sandboxd/addons/mvx/events.h"
#include "sandboxd/addons/mvx/member.h"

struct comparison {
	struct member *member;
	uint32_t start; /* where the leader's pieces are in the ring */
	bool is_late;   /* they are those that follow the result */
	long result;    /* if so */
	bool differs;   /* then the next two say where */
	unsigned piece;
	size_t offset;
};

/* Takes the leader's pieces for a call with these arguments, until one differs. */
void compare_pieces(struct comparison *comparison, enum call_id call, const uint64_t *arguments);
/* Drops this follower, with a message that shows both calls. */
_Noreturn void report_difference(const struct comparison *comparison, const struct entry *leaders, enum call_id call,
                                 const uint64_t *arguments);
/* In the leader: drops the followers, with a message that names a call which cannot be shared. */
void stop_for_call(enum call_id call, const uint64_t *arguments);
