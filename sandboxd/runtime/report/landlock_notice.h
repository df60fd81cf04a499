/*
 * Landlock refuses a few calls that the policy permits, and leaves no record. Once in each process, this says so, for
 * the failures that file permissions and mounts cannot explain.
 */
#pragma once

#include "policy/core/request/resolve.h"

/* After a permitted call has been made on its pins. */
void notice_landlock_refusal(const struct request *request, const struct pin *pins, long result);
