/*
 * Lifts the soft RLIMIT_NOFILE for a moment, so that the sandbox's descriptors need none of the program's allowance.
 * A descriptor stays valid above the limit.
 */
#pragma once

#include "base/common.h"

#include <sys/resource.h>

/* Fills `original` with the program's limit. False if there is no room above it, or another thread has lifted it
 * already. */
bool descriptor_limit_lift(struct rlimit *original);

/* After a lift that succeeded. */
void descriptor_limit_restore(const struct rlimit *original);
