/*
 * The supervisor's first thread watches the requests that take long. It interrupts one whose caller has died or has got
 * a signal, and one too many of a process that would tie up all workers. It also notices a token that is closed.
 */
#pragma once

#include "base/common.h"

#include <stdatomic.h>
#include <sys/types.h>

enum interruption {
	INTERRUPTION_NONE,
	INTERRUPTION_ASKED,  /* the caller has hung up */
	INTERRUPTION_EXCESS, /* too many calls are blocked */
};

struct watch {
	int reply; /* the caller's hang-up shows on this socket */
	pid_t process;
	atomic_int thread;       /* the one that makes the call, once it has started to; or 0 */
	atomic_int interruption; /* enum interruption */

	/* Private to watch.c. */
	struct watch *next, **link;
	uint64_t serial;
	unsigned ticks;
};

MUST_CHECK bool watch_start(void);
_Noreturn void watch_for_ever(void);

void watch_begin(struct watch *watch, int reply, pid_t process);
void watch_end(struct watch *watch);

/* Has token_closed() called with this cookie once the socket's peer is closed. */
MUST_CHECK bool watch_token(int socket, uint64_t cookie);
