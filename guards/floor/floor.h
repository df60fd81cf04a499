/*
 * The floor: the policy as far as the kernel can hold it, plus the calls that the runtime makes itself.
 *
 * Wherever the kernel cannot see what a rule tests, a permitting rule is taken to match and a refusing one not to. So
 * the floor refuses nothing that the evaluator allows, but for floor_exceptions().
 *
 * Use: floor_create(), what the runtime needs, floor_write_filter(); then landlock.h, and marks.h.
 */
#pragma once

#include "guards/gate.h"
#include "policy/core/eval/image.h"

#include <linux/filter.h>

struct floor;

/* (the low 32 bits of the argument & mask) == value */
struct argument_test {
	uint8_t argument;
	uint32_t mask, value;
};

/* A call that the runtime's gate may make, whatever the policy says. */
struct grant {
	enum call_id call;
	const char *purpose;
	struct argument_test tests[3];
	bool varies; /* another run of the same policy may have other tests */
};

/* A call that the runtime's gate makes in place of an allowed one. */
struct substitute {
	enum call_id call, original;
	uint8_t from[CALL_ARGUMENTS]; /* the original's argument that each one repeats, or one of the next two */
	uint8_t flags;                /* the argument that `set` and `clear` change */
	uint32_t set, clear;
};

enum {
	FROM_RUNTIME = CALL_ARGUMENTS,
	FROM_ZERO,
};

/* The policy must outlast the floor. NULL if there is no memory. */
struct floor *floor_create(const struct policy_image *policy, enum floor_mode mode);
void floor_free(struct floor **floor);

/* False if the policy surely refuses every call with such an argument; a mask of 0 asks about them all. */
bool floor_may_permit(struct floor *floor, enum call_id call, struct argument_test argument);

void floor_grant(struct floor *floor, struct grant grant);
void floor_substitute(struct floor *floor, const struct substitute *substitute);

/*
 * Writes a whole filter of at most `room` instructions, and returns its length, or 0 if there is no memory. To fit, it
 * lets some calls pass with any arguments: floor_is_widened().
 */
size_t floor_write_filter(struct floor *floor, const struct gate *gate, struct sock_filter *filter, size_t room);
bool floor_is_widened(const struct floor *floor, enum call_id call);

/* clone3's flags lie in memory, so where clone's are restricted it gets ENOSYS. The C libraries then use clone. */
bool floor_hides_clone3(const struct floor *floor);

/*
 * For `until`, a second filter takes back what the first passes only for the rules that have ended. Use, for each set
 * of triggers: floor_restart(), the runtime's needs that last, floor_fire(), its other needs, floor_write_narrowing().
 */
/* Forgets the runtime's needs, and that any trigger has fired. False if there is no memory. */
MUST_CHECK bool floor_restart(struct floor *floor);
void floor_fire(struct floor *floor, unsigned triggers);
/* As floor_write_filter(). The length is 1 if there is nothing to take back, and no filter is then needed. */
size_t floor_write_narrowing(struct floor *floor, struct sock_filter *filter, size_t room);
