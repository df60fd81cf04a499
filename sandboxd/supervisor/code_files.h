/* What a runtime needs to load code, and cannot do itself under the full floor. */
#pragma once

#include "sandboxd/supervisor/caller.h"

/* REQUEST_NAME. */
void serve_name(struct caller *caller);
/* REQUEST_REOPEN: opens a program that the caller may execute, or a file that its loader may read. */
void serve_reopen(struct caller *caller);
