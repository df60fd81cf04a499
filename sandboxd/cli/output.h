/* What the subcommands print in common: text of any length, JSON strings, actions and verdicts. */
#pragma once

#include "policy/describe/verdict.h"

#include <limits.h>

/* Writes to stdout what `print` makes of the item, however long that is. */
typedef void printer(struct text *text, const void *item);
void print_whole(printer *print, const void *item, bool as_json);
void print_json_string(const char *string);

/* "errno(EPERM)" */
void print_action(struct text *text, struct verdict verdict);

/* A verdict in words. */
struct explanation {
	char action[256];
	char rule[PATH_MAX + 16];
	char reason[PATH_MAX + 512];
};

void explain_verdict(struct explanation *words, const struct policy_image *image, struct verdict verdict);
/* As members of a JSON object. */
void print_explanation_members(const struct explanation *words);
