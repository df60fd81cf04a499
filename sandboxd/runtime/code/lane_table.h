/* Which lane each call takes. The dispatcher fills the table, and its assembly and the rewriter read it. */
#pragma once

#include "policy/core/tables/calls.h"

/* Zero is the lane that checks everything. */
enum lane_kind {
	LANE_SLOW,
	LANE_FORWARD,
	LANE_CONSTANT,
};

struct lane {
	uint32_t kind;
	int32_t result;
};

/* By call number. */
extern struct lane lanes[CALL_NUMBER_LIMIT];

/* Whether the fast lane would only pass this call on. */
bool lane_forwards(uint32_t number);

/* True if this number always gives *result, and nobody wants to hear of it. */
bool lane_is_constant(uint32_t number, int64_t *result);
