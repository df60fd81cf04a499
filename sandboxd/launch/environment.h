/* Gives the launcher the environment that the policy chooses for the program. */
#pragma once

#include "policy/core/eval/image.h"

/* Call it before another process is started. It erases the old variables, of which that process would get a copy. */
void environment_apply(const struct policy_image *policy);
