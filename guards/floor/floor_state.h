/* The state of a floor while its seccomp filter is worked out, and the functions that share it. Private to the floor.
 */
#pragma once

#include "guards/floor/floor.h"
#include "guards/floor/visible_call.h"

#define GRANT_LIMIT 128
#define ACCESS_KINDS 4
#define PROTOCOL_SMC 256 /* IPPROTO_SMC, which older headers lack */

struct floor {
	const struct policy_image *policy;
	enum floor_mode mode;
	struct decisions decisions;

	unsigned fired; /* the triggers that have ended their rules */

	/* While call_permitted() asks one layer, `policy` is that layer and this is its number. */
	unsigned layer;
	struct path_groups {
		/* For each kind of access: the first clause that permits it anywhere, and the first that refuses it
		 * everywhere. */
		uint32_t first_permit[ACCESS_KINDS], first_refusal[ACCESS_KINDS];
		bool permits_paths; /* so the directories that lead to them may be looked up */
	} groups[LAYER_LIMIT];

	/* Only under FLOOR_FULL. */
	int landlock_abi;
	int pinned_channel; /* see floor_pin_channel(); 0 if none is pinned */

	struct floor_call {
		decision policy;    /* ends in END_ALLOW or END_KILL */
		decision runtime;   /* the same, for what the runtime's gate may do besides */
		uint8_t delegation; /* enum delegation */
		bool is_widened;
		bool is_substitute; /* `runtime` also passes the call in place of another that is permitted */
	} calls[CALL_COUNT];
	struct floor_call *launch_calls; /* after floor_restart(): what the filter of the launch holds */
	struct grant grants[GRANT_LIMIT];
	unsigned grant_count;
};

/* ports_and_scopes.c: whether the floor is strict and restricts TCP ports, and so refuses the calls that bypass
 * Landlock's. */
bool blocks_port_bypasses(const struct floor *floor);

/* delegation.c: fills in each call's `delegation`, once its `policy` is known. */
void delegation_choose(struct floor *floor);

/* delegation_filter.c: the decision of the full floor for a call, given the one that FLOOR_ON would make. */
decision delegation_decision(struct floor *floor, enum call_id call, decision usual);

/* permitted_arguments.c */
void permits_start(struct floor *floor);
/* Whether the evaluator could permit the call with these arguments. */
decision call_permitted(struct floor *floor, enum call_id call, const struct value arguments[CALL_ARGUMENTS],
                        decision yes, decision no);
/* Whether a clause that applies also matches. */
decision clause_matches(struct floor *floor, const struct visible_call *visible, const struct clause *clause,
                        struct outcomes to);

static inline bool clause_permits(const struct policy_image *policy, const struct clause *clause)
{
	/* What a handler lets through is judged by the rules after it. */
	return action_permits(image_rule(policy, clause->rule)->action);
}

/* `kinds` are those of enum access that are being asked about. */
static inline bool clause_applies(const struct policy_image *policy, const struct clause *clause, enum call_id call,
                                  enum operation_id operation, unsigned kinds)
{
	return (!clause->call || clause->call == call) &&
	       (!clause->by_access || clause_governs(policy, clause, operation, kinds));
}

static inline bool mode_permits(const struct policy_image *policy)
{
	return action_permits(image_rule(policy, 0)->action);
}
