/* `capabilities:` and `--user`. */
#pragma once

#include "base/common.h"

#include <pwd.h>

/*
 * Becomes the named user, unless that is NULL, and keeps of the present capabilities only those with a bit in `kept`,
 * in such a way that they last through an exec. A `kept` of all ones stands for a policy that names none: it changes
 * nothing, but another user than root gets only those that were ambient.
 *
 * Returns NULL, or what failed; errno is then 0 if there is no more to say.
 */
const char *privileges_drop(const char *name, uint64_t kept);

/* The user of this name or number, or NULL. */
const struct passwd *privileges_user(const char *name);
/* The capabilities in effect, with a bit for each. */
uint64_t privileges_held(void);
