/*
 * Shares out the supervisor's descriptor table. Once it is full, no request can bring the socket for its reply, so no
 * caller must be able to fill it: not with blocked calls, with what it lends, or with tokens.
 */
#pragma once

#include "base/common.h"

#include <sys/types.h>

/* The descriptors that a request has brought beyond the usual few, as a sendmsg may. */
struct surplus {
	pid_t process;
	unsigned count;
	struct surplus *next;
};

/* Raises the limit on descriptors as far as it goes. */
void budget_start(void);

unsigned budget_workers(void);
unsigned budget_tokens(void);

/* Whether a request may keep this many descriptors. If so, it must be released once they are closed. */
MUST_CHECK bool budget_admit(struct surplus *surplus, pid_t process, unsigned descriptors);
void budget_release(const struct surplus *surplus);
