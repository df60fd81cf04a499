/* REQUEST_CALL: the monitor judges the supervisor's copy of a call, and the supervisor makes it. */
#pragma once

#include "sandboxd/supervisor/caller.h"

/* enum likeness_need. */
unsigned call_needs(const struct caller *caller);
void serve_call(struct caller *caller);
