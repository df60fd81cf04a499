/*
 * The program's own seccomp filters.
 *
 * The kernel gets each with a prefix that shows it only the forwarding gate, so it neither sees the runtime's calls
 * nor a call twice. The slow lane runs a copy on the call as the program made it, since it may make another instead.
 * A filter that reads the instruction pointer would only ever see the gate's, so the dispatcher alone enforces that
 * one.
 */
#pragma once

#include "sandboxd/runtime/cpu/call_maker.h"

#include <linux/filter.h>

struct thread;

/* A thread's filters, newest first. Threads share them, and they last as long as the memory. */
struct program_filter {
	const struct program_filter *older;
	uint32_t length; /* 0 for strict mode */
	struct sock_filter steps[];
};

/* False if the filters keep the call from being made; *result is then what it returns. */
bool program_filter_passes(struct call *call, long *result);

/* Whether a filter would do anything but allow a call without arguments. */
bool program_filter_has_objection(enum call_id call);

/* Adds a filter that the kernel already has, after an exec. 0 or -ENOMEM. */
MUST_CHECK int program_filter_adopt(const struct sock_filter *steps, size_t length);

void program_filter_inherit(struct thread *child);

/* Around a fork. */
void program_filter_lock(void);
void program_filter_unlock(void);

/* seccomp(), and prctl(PR_SET_SECCOMP). */
call_maker make_seccomp;
