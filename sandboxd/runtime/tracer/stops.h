/* Tells the ptrace stops that a tracee's runtime causes from those that the program causes, and hides the former. */
#pragma once

#include "base/common.h"

/*
 * `code` is a stop's signal, with its ptrace event in the next byte. True if the stop was the runtime's, and the tracee
 * runs again. Otherwise `code` is what the tracer is to be told.
 */
bool stop_absorb(int tid, int *code);

/* Whether the stopped thread runs under this sandbox's runtime. */
bool stop_is_in_sandbox(int tid);

/* Tells the user, once, what a tracer will still see of the runtime. */
void stop_explain_runtime(void);
