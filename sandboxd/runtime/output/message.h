/* The runtime's own messages. */
#pragma once

#include "base/common.h"

/* "detox: MESSAGE\n", to stderr while it is the file that it was at launch, and to syslog otherwise. */
PRINTF_LIKE(1, 2) void report_message(const char *format, ...);

/* Says that the sandbox cannot be kept up, and why; then exits with 125. */
_Noreturn void sandbox_fail(const char *what, long error);
