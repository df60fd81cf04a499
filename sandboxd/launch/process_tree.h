/* Runs a sandboxed program as a child, and waits for it and for every process that it leaves behind. */
#pragma once

#include "sandboxd/launch/launch.h"

struct process_tree_end {
	int status;    /* the first process's, as wait() gives it; 0 if it still runs */
	int signal;    /* the signal that asked us to stop, or 0 */
	bool lives_on; /* some process did not end when it was asked to */
};

/*
 * SIGINT, SIGTERM, SIGQUIT and a terminal's SIGHUP are forwarded to the children, which get a few seconds to end. Any
 * other SIGHUP, SIGUSR1 and SIGUSR2 are only forwarded. Those signals stay blocked afterwards.
 */
struct process_tree_end process_tree_run(struct launch *launch);
