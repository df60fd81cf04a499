/*
 * Writes to the log, the journal and syslog for the whole sandbox. The functions return 0 or a negative errno, which
 * is -EAGAIN if the reader has stalled.
 */
#pragma once

#include "base/text.h"
#include "sandboxd/abi/settings.h"

/* To the log file or the journal. It waits for a stalled reader once, for two seconds, and then not until it reads. */
MUST_CHECK int write_to_log(const struct settings *settings, int log, const struct text *text);

/* It never waits. */
int write_to_syslog(const struct settings *settings, const struct text *text);
