/* What a run does about host names besides asking the evaluator, for the commands that judge calls without a run. */
#pragma once

#include "policy/core/eval/image.h"
#include "policy/tools/syntax/workspace.h"

/* The pattern of a test that lets names be looked up, or NULL for any other test. */
const char *lookup_pattern(const struct policy_image *image, uint32_t test);

/* Whether a C library makes this call only to sort the addresses of a name. */
bool sorts_addresses(const struct request *request, bool is_datagram);

/* As policy_judge(), but a look-up gets the resolver's verdict, and what the runtime spares a resolver is allowed. */
struct verdict judge_with_resolver(const struct policy_image *image, const struct request *request,
                                   struct witness *witness, bool is_datagram);

/* The patterns that may be looked up, sorted and without those that another covers; or "none". */
const char *lookups_describe(struct workspace *workspace, const struct policy_image *image);
