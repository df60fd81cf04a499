/* Decides which lane each call takes, and runs the slow one. */
#pragma once

#include "sandboxd/runtime/call.h"

/* Zero is the lane that checks everything. */
enum lane_kind {
	LANE_SLOW,
	LANE_FORWARD,
	LANE_CONSTANT,
};

/* By call number; the assembly reads it. */
struct lane {
	uint32_t kind;
	int32_t result;
};

/* Fills the table of lanes from the policy. */
void dispatch_start(void);

/* Whether the fast lane would only pass this call on. */
bool dispatch_forwards(uint32_t number);

/* True if this number always gives *result, and nobody wants to hear of it. */
bool dispatch_constant(uint32_t number, int64_t *result);

/* Whether the call is allowed outright, with no record and no filter of the program's to ask. */
bool dispatch_is_plain(enum call_id call);

/* The slow lane, for the call in the running thread's registers. */
void dispatch(void);
