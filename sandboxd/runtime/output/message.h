/* The runtime's messages to the user, such as warnings and fatal errors. */
#pragma once

#include "base/common.h"

/* "detox: MESSAGE\n", to stderr while it is the file that it was at launch, and to syslog otherwise. */
PRINTF_LIKE(1, 2) void report_message(const char *format, ...);

/* Reports what failed and with which errno, and exits with status 125. */
_Noreturn void sandbox_fail(const char *what, long error);
