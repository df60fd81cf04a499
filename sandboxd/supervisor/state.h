/* What all parts of the supervisor may read. It is set before the first request, and never changes. */
#pragma once

#include "policy/core/eval/regex.h"
#include "sandboxd/supervisor/identity.h"
#include "sandboxd/supervisor/supervisor.h"

struct supervisor {
	struct supervision given;
	const struct policy_image *policy;
	pcre2_code **regexes;
	int proc; /* a descriptor of /proc, which numbers processes as the supervisor does */
	dev_t proc_device;
	pid_t session; /* its threads and children are in this session, and no other process is */
	struct identity identity;
	uint64_t permitted; /* its capabilities */
};

extern struct supervisor supervisor;

/* filter.c: confines the supervisor to the calls that it needs. False on failure. */
MUST_CHECK bool filter_supervisor(void);

/* workers.c: starts the first thread that takes requests. The process ends when the sandbox has closed the channel. */
MUST_CHECK bool workers_start(void);
/* Starts a detached thread with a stack of THREAD_STACK bytes. */
MUST_CHECK bool thread_start(void *(*body)(void *), void *argument);

#define THREAD_STACK (256UL << 10)
