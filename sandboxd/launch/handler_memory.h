/* What the launcher makes for the policy's handlers. */
#pragma once

#include "policy/core/eval/eval.h"

/* The memory behind detox_shared(), or -1 if there is no handler. */
int handlers_open_shared(const struct policy_image *policy);
