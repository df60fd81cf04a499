/* Who a thread is, as the kernel tells it in /proc. */
#pragma once

#include "base/common.h"

#include <sys/socket.h>
#include <sys/types.h>

#define GROUP_LIMIT 1024
#define NAMESPACE_COUNT 5

enum {
	ID_REAL,
	ID_EFFECTIVE,
	ID_SAVED,
	ID_FILES,
	ID_COUNT,
};

struct identity {
	pid_t thread; /* as the supervisor's /proc numbers it */
	uint32_t users[ID_COUNT], groups[ID_COUNT];
	uint64_t capabilities; /* the effective ones, in its own user namespace */
	unsigned umask;
	bool has_other_pids; /* it is in a PID namespace below the supervisor's */
	unsigned member_count;
	gid_t member_of[GROUP_LIMIT];
};

/* A thread's namespaces, where they differ from the supervisor's. */
struct namespaces {
	int descriptors[NAMESPACE_COUNT]; /* -1 for one that is the same; the user namespace is the first */
	bool are_unknown;                 /* the kernel would not show them */
};

/* Reads the supervisor's own. */
MUST_CHECK bool identity_start(void);

/* Whether a sandboxed thread can have other IDs, groups or capabilities than the supervisor, in its namespace. */
bool identity_can_differ(void);
bool identity_is_supervisors(const struct identity *identity);

/* Reads that of the sender's thread, which its own PID namespace numbers `thread`. */
MUST_CHECK bool identity_read(struct identity *identity, const struct ucred *sender, pid_t thread);

/* Opens the first `count` of the thread's namespaces. Capabilities that cannot be placed in one are taken away. */
void namespaces_open(struct namespaces *namespaces, unsigned count, struct identity *identity, pid_t process);
void namespaces_close(struct namespaces *namespaces);
bool namespaces_differ(const struct namespaces *namespaces);

/* Sets the running thread's effective and permitted capabilities. */
MUST_CHECK bool capabilities_set(uint64_t effective, uint64_t permitted);

/* Reads a small file of a thread's in /proc as a string. False if it cannot, or if it does not fit. */
MUST_CHECK bool proc_read(char *text, size_t size, pid_t process, pid_t thread, const char *file);
