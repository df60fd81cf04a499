/* A path that a call names, and the file that the call would reach through it. */
#pragma once

#include "policy/core/task/task.h"

#include <linux/limits.h>

enum path_state {
	PATH_NAMED,   /* only copied so far: `resolved` is not set */
	PATH_ASSUMED, /* `resolved` is the given text, taken for a regular file's name until an open proves it */
	PATH_EXISTS,
	PATH_MISSING, /* `resolved` is the resolved ancestor plus the remainder */
};

struct path {
	/* What the call says. request_read() fills these. */
	const struct task *task;
	int directory;      /* one of the task's descriptors, or AT_FDCWD */
	bool follow;        /* whether the call follows a final link */
	bool by_descriptor; /* the call acts on `directory` itself: fchmod, AT_EMPTY_PATH */
	uint8_t access;     /* enum access */
	uint8_t field;      /* of the operation, or NO_FIELD */
	uint8_t argument;   /* of the call, or NO_FIELD */
	uint64_t resolve;   /* openat2's RESOLVE_ flags */
	size_t given_length;

	/* What it reaches. request_resolve() fills these. */
	uint8_t state;       /* enum path_state */
	uint8_t link_access; /* enum access: what the descriptor behind the last /proc/PID/fd link was opened for */
	uint32_t type;       /* the S_IFMT bits, if it exists */
	size_t length;

	char given[PATH_MAX];
	/*
	 * Absolute, as seen from the root at launch. The task's /proc/PID is spelled /proc/self, and its
	 * /proc/PID/task/TID /proc/thread-self.
	 */
	char resolved[PATH_MAX];
};

/* The judge's descriptor of the directory that the path starts in, or of the file if the path is `by_descriptor`. */
static inline int path_start(const struct path *path)
{
	return path->task->descriptor(path->task, path->directory);
}
