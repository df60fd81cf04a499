#include "sandboxd/runtime/sandbox.h"

#include "base/raw.h"
#include "sandboxd/runtime/report/report.h"

#include <errno.h>
#include <signal.h>

FROZEN struct sandbox sandbox;

void sandbox_kill(void)
{
	raw_call(0, 0, 0, 0, 0, 0, GATE_KILL_PROCESS);
	/* Only before the filter is in place. */
	for (;;)
		RAW(exit_group, 128 + SIGSYS);
}

void sandbox_fail(const char *what, long error)
{
	if (error == -ENOMEM)
		report_message("%s: out of memory (see RLIMIT_AS and RLIMIT_DATA)", what);
	else if (error == -EMFILE)
		report_message("%s: too many open files (see RLIMIT_NOFILE)", what);
	else
		report_message("%s: errno %ld", what, -error);
	for (;;)
		RAW(exit_group, EXIT_SANDBOX_FAILED);
}
