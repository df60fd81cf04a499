/* Recognizes the files of other sandboxes, so that one line can take the place of a hundred errors. */
#pragma once

#include "policy/tools/syntax/source.h"

/* What a file that does not compile is instead, and what to do with it; or NULL if it may be a policy. */
const char *foreign_format(const struct source *source);
