/* The parts of request_read(), each of which reads one kind of argument. They return 0 or the call's negative errno. */
#pragma once

#include "policy/core/request/kernel_flags.h"
#include "policy/core/request/request.h"
#include "policy/core/tables/rows.h"

static inline int request_copy(const struct request *request, void *to, uintptr_t from, size_t size)
{
	return request->task->read(request->task, to, from, size);
}

/* Completes the acts where copying arguments into fields is not enough. */
MUST_CHECK int request_read_fields(struct request *request);
MUST_CHECK int request_read_paths(struct request *request);
MUST_CHECK int request_read_address(struct request *request);
void request_read_ioctl(struct request *request);

/* Starts the request's next path, as one that follows links from the working directory and has no text. */
struct path *request_next_path(struct request *request);
