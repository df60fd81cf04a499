/* The options of a run, for the commands that take them too. */
#pragma once

#include "sandboxd/launch/launch.h"

/* Reads them, and --lockstep. Here a policy is optional. The arguments that are left are the launch's. */
struct launch *run_options_for_mvx(int argc, char **argv, bool *is_lockstep);

/* Prints the complaint, and exits with EXIT_SANDBOX_FAILED. */
PRINTF_LIKE(1, 2) _Noreturn void run_misused(const char *format, ...);
