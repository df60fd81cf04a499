/* The steps of request_read(). Each returns 0 or the call's negative errno. */
#pragma once

#include "policy/core/request/request.h"

#include <fcntl.h>

#ifndef O_EMPTYPATH
#define O_EMPTYPATH (1 << 26)
#endif

/* Each of these implies CLONE_NEWNS. */
#ifndef CLONE_EMPTY_MNTNS
#define CLONE_EMPTY_MNTNS (1UL << 37)
#define UNSHARE_EMPTY_MNTNS 0x100000
#endif

/* To fchdir and fchroot, this descriptor stands for a directory in which every look-up fails. */
#ifndef FD_FAILFS_ROOT
#define FD_FAILFS_ROOT (-10004)
#endif

/* O_TMPFILE is this bit and O_DIRECTORY. */
#define OPEN_CREATES (O_CREAT | (O_TMPFILE & ~O_DIRECTORY))

/* The size of the structure that we know, for a call whose last two arguments are an extensible one and its size. */
size_t request_struct_size(enum call_id call);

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
