/* Builds a line of the floor's summary: clauses with semicolons between them, and lists that end with "and 3 more". */
#pragma once

#include "policy/core/eval/pattern.h"

#include <stdio.h>

struct phrase {
	FILE *out;
	size_t shown;   /* how many items of a list are written */
	bool has_begun; /* a clause has been written */
	bool failed;    /* there was no memory */

	/* The list that is being gathered. */
	char **items;
	size_t count, capacity;
	void *known; /* a tsearch() tree of the items */
};

/* Starts a clause. */
PRINTF_LIKE(2, 3) void phrase_say(struct phrase *phrase, const char *format, ...);
/* Goes on with it. */
PRINTF_LIKE(2, 3) void phrase_add(struct phrase *phrase, const char *format, ...);

/* Each gathers an item, unless the list has it already. */
PRINTF_LIKE(2, 3) void phrase_item(struct phrase *phrase, const char *format, ...);
void phrase_path(struct phrase *phrase, struct bytes path, const char *tail);
void phrase_pattern(struct phrase *phrase, const struct policy_image *policy, const struct pattern *pattern);
/* FILE:LINE between the two words; or for a shipped rule, the name of its include. */
void phrase_rule(struct phrase *phrase, const char *before, const struct policy_image *policy, uint32_t rule,
                 const char *after);

/* Writes the gathered items, and starts a new list. */
void phrase_list(struct phrase *phrase);
void phrase_drop_list(struct phrase *phrase);

static inline bool rule_is_shipped(const struct policy_image *policy, uint32_t rule)
{
	return rule && *image_string(policy, image_rule(policy, rule)->file) == '<';
}
