/* Helpers are allocators and sanitizers. Builds may differ in them, so their calls are each version's own. */
#pragma once

#include "sandboxd/monitor/call.h"
#include "sandboxd/runtime/code/code.h"

/* For the add-on's `code_added`. */
void helpers_note(struct loaded *loaded, bool is_private);
/* Whether a helper makes the call for itself, and not for the program as a sanitizer's interceptor does. */
bool helper_makes(const struct call *call);
bool helper_is_at(uintptr_t address);
