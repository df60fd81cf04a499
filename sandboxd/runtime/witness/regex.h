/* The policy's regular expressions, matched by PCRE2 inside the program. */
#pragma once

#include "policy/core/eval/eval.h"

/* Once, before the program starts. 0 or a negative errno. */
MUST_CHECK int regex_start(void);

enum answer regex_answer(uint32_t regex, const char *subject, size_t length);
