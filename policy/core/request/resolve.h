/* Finds the files that a request's paths would reach, as the kernel would. */
#pragma once

#include "policy/core/paths/pin.h"
#include "policy/core/request/request.h"

/* What the call does with the last component of its path number `index`. */
enum reach request_reach(const struct request *request, unsigned index);

/* Resolves and pins each path of the request, or on failure none. The result is as request_resolve()'s. */
MUST_CHECK int request_pin(struct request *request, struct pin *pins);
void request_unpin(const struct request *request, struct pin *pins);

/*
 * Resolves each path of the request, and leaves nothing open. A path that cannot be walked to its end is PATH_MISSING.
 * 0, or a negative errno if the request cannot be judged; the call then fails with it.
 */
MUST_CHECK int request_resolve(struct request *request);
