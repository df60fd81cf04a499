#include "sandboxd/runtime/memory/sandbox.h"

#include "base/raw.h"

#include <signal.h>

FROZEN struct sandbox sandbox;

void sandbox_kill(void)
{
	raw_call(0, 0, 0, 0, 0, 0, GATE_KILL_PROCESS);
	/* The filter kills for that call number, so this is reached only before it is installed. */
	for (;;)
		RAW(exit_group, 128 + SIGSYS);
}
