/*
 * The runtime's protection of its own memory, against the calls that reach memory by some other way than a range in
 * their first two arguments. They get EPERM, which is the kernel's answer for sealed memory.
 */
#pragma once

#include "policy/core/tables/calls.h"
#include "policy/core/task/task.h"

#include <linux/prctl.h>
#include <sys/uio.h>

#define SELF_GUARD_IOVECS 1024 /* the kernel's UIO_MAXIOV */

/* What the call points to. The call is made to point here, so that another thread cannot change what was checked. */
union self_guard_copy {
	struct iovec iovecs[SELF_GUARD_IOVECS];
	struct prctl_mm_map layout;
};

struct self_guard {
	const struct task *task;
	/* The runtime's zone, which is at the same address in every process of the sandbox. */
	bool (*in_zone)(uintptr_t start, size_t size);
	/* That, and this process's trampolines. */
	bool (*is_reserved)(uintptr_t start, size_t size);
};

/* For process_vm_writev, process_madvise, ptrace and prctl(PR_SET_MM). 0, or the call's negative errno. */
MUST_CHECK int self_guard_check(const struct self_guard *guard, enum call_id call, uint64_t arguments[CALL_ARGUMENTS],
                                union self_guard_copy *copy);

/* userfaultfd's requests that name memory. The kernel writes results to their structure, so a copy must go back. */
#define SELF_GUARD_FAULT_WORDS 5
size_t self_guard_fault_request_size(uint32_t request);
bool self_guard_refuses_fault_request(const struct self_guard *guard, uint32_t request, const uint64_t *words);
