/*
 * The part of a system call that seccomp can see: its integer arguments, and nothing that they point to. The policy's
 * tests are turned into decisions on those, and a test on anything else takes the outcome that the caller chooses.
 */
#pragma once

#include "guards/floor/decision_graph.h"
#include "policy/core/eval/image.h"

/* An integer. Each bit is read from the argument (`live`), cannot be read (`unknown`), or else is as in `fixed`. */
struct value {
	uint8_t argument;
	uint64_t live, unknown, fixed;
};

#define VALUE_UNKNOWN ((struct value){.unknown = UINT64_MAX})

struct visible_call {
	enum call_id call;
	/* Indexed like a test's field: the operation's, and then the call's arguments. */
	struct value fields[FIELD_ARGUMENT + CALL_ARGUMENTS];
};

/* Makes these bits of the value known. */
static inline void value_fix(struct value *value, uint64_t mask, uint64_t bits)
{
	value->live &= ~mask;
	value->unknown &= ~mask;
	value->fixed = (value->fixed & ~mask) | (bits & mask);
}

/* Each argument is seccomp's of the same place, but those with a bit in `hidden`, which are unknown. */
void plain_arguments(struct value arguments[CALL_ARGUMENTS], unsigned hidden);

/* Fills the fields from the arguments, as request_read() does. */
struct visible_call visible_call_of(enum call_id call, const struct value arguments[CALL_ARGUMENTS]);

/* Where a test leads. */
struct outcomes {
	decision yes, no;
	bool doubt_holds; /* what seccomp cannot tell leads to `yes` */
};

decision value_has(struct decisions *decisions, struct value value, uint64_t mask, uint64_t bits, struct outcomes to);

/* Whether all of a chain of tests hold. */
decision chain_passes(struct decisions *decisions, const struct policy_image *policy,
                      const struct visible_call *visible, uint32_t chain, struct outcomes to);
