/* Creates the memory that a policy's handlers share among all the processes of a sandbox. */
#pragma once

#include "policy/core/eval/eval.h"

/* Returns the memfd behind detox_shared(), or -1 if the policy has no handler. */
int handlers_open_shared(const struct policy_image *policy);
