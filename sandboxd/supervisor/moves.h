/*
 * The delegated calls that make, remove or move a name. A Landlock grant stays with its inode, so a granted file must
 * not be moved to where the policy gives less.
 */
#pragma once

#include "policy/core/request/request.h"

MUST_CHECK bool moves_start(void);

/* Makes one of the *at calls, whose descriptors are the supervisor's. A move that would carry a grant gives EXDEV. */
long change_name(const struct task *task, enum call_id call, const uint64_t a[CALL_ARGUMENTS]);

/* Keeps the supervisor's other threads from changing any name meanwhile. */
void names_lock(void);
void names_unlock(void);
