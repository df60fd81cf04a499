/*
 * Protects the runtime's memory from the calls that reach memory indirectly: through an iovec, another process, the
 * heap's bounds or userfaultfd. Calls such as munmap, whose first two arguments are a range, are checked in
 * sandboxd/runtime/guards/. A refused call gets EPERM, which is also the kernel's answer for sealed memory.
 */
#pragma once

#include "policy/core/tables/calls.h"
#include "policy/core/task/task.h"

#include <linux/prctl.h>
#include <sys/uio.h>

#define SELF_GUARD_IOVECS 1024 /* the kernel's UIO_MAXIOV */

/*
 * A private copy of the structure that an argument points to. The argument is redirected to the copy, so that another
 * thread cannot change it between the check and the call.
 */
union self_guard_copy {
	struct iovec iovecs[SELF_GUARD_IOVECS];
	struct prctl_mm_map layout;
};

struct self_guard {
	const struct task *task;
	/*
	 * Whether the range overlaps the runtime's zone, which is at the same address in every process of the sandbox.
	 */
	bool (*in_zone)(uintptr_t start, size_t size);
	/* Whether the range overlaps the zone or this process's trampolines. */
	bool (*is_reserved)(uintptr_t start, size_t size);
};

/* Checks process_vm_writev, process_madvise, ptrace or prctl(PR_SET_MM). Returns 0, or the call's negative errno. */
MUST_CHECK int self_guard_check(const struct self_guard *guard, enum call_id call, uint64_t arguments[CALL_ARGUMENTS],
                                union self_guard_copy *copy);

/*
 * For the userfaultfd ioctls that name memory. The first function gives the size of such an ioctl's structure, and 0
 * for any other ioctl. The second checks a copy of the structure. The kernel writes results into it, so the caller must
 * copy it back.
 */
#define SELF_GUARD_FAULT_WORDS 5
size_t self_guard_fault_request_size(uint32_t request);
bool self_guard_refuses_fault_request(const struct self_guard *guard, uint32_t request, const uint64_t *words);
