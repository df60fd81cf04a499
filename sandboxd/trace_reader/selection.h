/* Parses the -e option of `detox trace`, which chooses the calls to trace. */
#pragma once

#include "policy/core/tables/calls.h"

/* Adds "open,@network-io" or "trace=!read,%memory" to the set. Returns NULL, or what is wrong, to free(). */
char *selection_add(bool chosen[CALL_COUNT], char *list);
