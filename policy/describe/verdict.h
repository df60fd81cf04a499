/* Prints which rule gave a verdict, and why, for messages and logs. Freestanding. */
#pragma once

#include "base/text.h"
#include "policy/core/eval/eval.h"

/* The action of a verdict that leads to a handler, as it was written. */
const char *policy_handler_text(const struct policy_image *image, struct verdict verdict);

/* Prints the deciding rule as FILE:LINE. If no written rule decided, prints a word for what did, such as "probe". */
void policy_print_rule(struct text *text, const struct policy_image *image, struct verdict verdict);
/* The line of a denial that says why: "no rule in cat.pol matches (mode:whitelist)". */
void policy_print_reason(struct text *text, const struct policy_image *image, struct verdict verdict);
