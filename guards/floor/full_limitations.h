/*
 * What the full floor refuses beyond the policy, and what it lacks on this host. The supervisor runs under the ruleset
 * of FLOOR_ON, so floor_exceptions() and floor_refusal_of() apply as well.
 */
#pragma once

#include "guards/floor/landlock.h"

/* Each fills the list with sentences, and returns their number. `supervisors` is the supervisor's ruleset. */
size_t full_exceptions(const struct landlock *supervisors, const char *list[LANDLOCK_NOTES_LIMIT]);
size_t full_lacks(const struct floor *floor, const char *list[LANDLOCK_NOTES_LIMIT]);

/* For a call that the policy permits: a sentence on how it is refused all the same, or on when it is; or NULL. */
const char *full_refusal_of_call(const struct floor *floor, enum call_id call, const uint64_t *arguments);
/* The same, for what only its resolved paths show. */
const char *full_refusal_of_paths(struct floor *floor, const struct request *request);
