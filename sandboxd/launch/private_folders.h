/*
 * The folders of `private`. A detached process with the program's user and capabilities makes them, and removes them
 * when the lifeline hangs up. So there is no moment at which the launcher's death would leave them behind.
 */
#pragma once

#include "policy/tools/compile/private_folders.h"
#include "sandboxd/launch/launch.h"

#include <limits.h>

/* A name that nobody can foresee, for policy_input's `private_name`. */
const char *private_folders_choose_name(void);
/* Returns `path`. */
const char *private_folder_path(const struct policy_image *policy, enum private_folder folder, char path[PATH_MAX]);
/* Returns once the policy's folders exist, if it has any. A failure ends the process. */
void private_folders_make(const struct launch *launch, const struct policy_image *policy);
