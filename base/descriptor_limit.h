/*
 * Raises the soft RLIMIT_NOFILE to the hard limit for a moment, so that the sandbox's file descriptors do not use up
 * the program's allowance. A descriptor stays valid when the limit drops below it again.
 */
#pragma once

#include "base/common.h"

#include <sys/resource.h>

/*
 * Fills `original` with the program's limit. False if the soft limit already equals the hard one, which is also the
 * case while another thread has it lifted.
 */
bool descriptor_limit_lift(struct rlimit *original);

/* Puts the program's limit back. Call it only after descriptor_limit_lift() returned true. */
void descriptor_limit_restore(const struct rlimit *original);
