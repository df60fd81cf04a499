/* Where a run's records and messages go. Whatever fails here ends the launch, with a message. */
#pragma once

#include "sandboxd/launch/launch.h"

/* Call it before any file is opened, which could take the number of a closed stderr. */
void log_target_choose(struct settings *settings, const struct launch *launch);

/* The log file, a connection to the journal, or -1. For `detox learn`, launch->log is a socket's descriptor number. */
int log_target_open(const struct settings *settings, const struct launch *launch);
