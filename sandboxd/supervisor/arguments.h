/* Turns a request into a call whose pointers all lead to the supervisor's own memory, or nowhere. */
#pragma once

#include "sandboxd/monitor/call.h"
#include "sandboxd/supervisor/caller.h"

/* No memory lies here, so the kernel gives EFAULT unless it finds another fault first. */
#define BAD_POINTER (-4096UL)

struct unpacked {
	struct msghdr message; /* of a sendmsg */
	struct iovec data;
	int output; /* the argument that the kernel writes to, or -1 */
	size_t output_size;
};

/* 0, or the negative errno that the call fails with. */
MUST_CHECK int arguments_unpack(struct caller *caller, struct call *call, struct unpacked *unpacked);

/* Adds to the reply what the kernel has written. */
void arguments_return(struct caller *caller, const struct call *call, const struct unpacked *unpacked, long result);
