/* Which lane each call takes. The dispatcher fills the table, and its assembly and the rewriter read it. */
#pragma once

#include "policy/core/tables/calls.h"

/* The slow lane checks everything. It is zero, so that it is the default for an entry that was never filled. */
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

/* Whether the fast lane would simply forward this call to the kernel. */
bool lane_forwards(uint32_t number);

/* True if the call always returns *result and --stats need not count it, so that a trampoline can answer it. */
bool lane_is_constant(uint32_t number, int64_t *result);
