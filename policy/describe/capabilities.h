/* Which capability lets a call succeed that has failed without it. A set of capabilities has a bit for each. */
#pragma once

#include "policy/core/request/request.h"

#include <linux/capability.h>

#define CAPABILITY(name) (UINT64_C(1) << CAP_##name)
/* Those that lift the checks on files, which every call with a path may need. */
#define FILE_CAPABILITIES (CAPABILITY(DAC_READ_SEARCH) | CAPABILITY(DAC_OVERRIDE) | CAPABILITY(FOWNER))

/* All that may matter to a call of this number. */
uint64_t capabilities_of_call(enum call_id call);

/*
 * The likeliest of `candidates` to cure this failure, as a set of one; or the empty set. The result is 0 or a negative
 * errno. The request needs its paths and its address, unresolved.
 */
uint64_t capability_for_failure(const struct request *request, long result, uint64_t candidates);

/* Writes the names as the statement `capabilities` has them. */
void capabilities_print(struct text *text, uint64_t set);
