/* Finds the file that a path would reach, as the kernel would. Freestanding. */
#pragma once

#include "policy/request/request.h"

/*
 * Resolves each path of the request, and leaves nothing open. A path that cannot be walked to its end is PATH_MISSING.
 * 0, or a negative errno if the request cannot be judged; the call then fails with it.
 */
MUST_CHECK int request_resolve(struct request *request);
