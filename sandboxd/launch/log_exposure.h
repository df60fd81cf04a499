/* Under the full floor only the supervisor holds the log. That protects nothing if the sandbox can reach its file. */
#pragma once

#include "policy/core/eval/eval.h"

/* Warns, in one line, if the program inherits the log's file, or the policy lets it change or replace that file. */
void log_warn_if_exposed(const struct policy_image *policy, int log);
