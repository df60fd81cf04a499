/* What <own-terminals> leaves to the supervisor: to tell the caller's terminals from the user's others. */
#pragma once

#include "policy/core/eval/eval.h"

/* Whether only <own-terminals> permits this open, and the terminal is not the task's own. */
bool opens_foreign_terminal(const struct task *task, const struct request *request, struct witness *witness);
