/*
 * A trigger is what follows `until` in a rule: a call, or `ready`. It fires when a process has made a permitted call
 * that matches, and the rules that name it then hold no more. A set of triggers has a bit for each.
 */
#pragma once

#include "policy/core/eval/image.h"

#define TRIGGER_SETS (1U << TRIGGER_LIMIT)

static inline const char *trigger_text(const struct policy_image *image, uint32_t trigger)
{
	return image_string(image, image->triggers[trigger]);
}

/* The set of the one trigger that is written so, or the empty set. */
unsigned triggers_named(const struct policy_image *image, const char *text);
/* The triggers that end a rule. */
unsigned triggers_of_rule(const struct policy_image *image, const struct rule *rule);
/* Whether the rule has any condition but `until`. */
bool rule_tests_caller(const struct policy_image *image, const struct rule *rule);

/* The triggers that such a call could fire, apart from `ready`. What must be read to tell is added to *needs. */
unsigned triggers_on_call(const struct policy_image *image, enum call_id call, unsigned *needs);
/* Those that this request fires if it is permitted. A trigger that cannot be told from it counts too. */
unsigned triggers_matching(const struct policy_image *image, const struct request *request, struct witness *witness);
