/*
 * The seccomp filters that the program installs.
 *
 * The kernel gets each with a prefix that allows all but the calls from the forwarding gate, so the filter sees neither
 * the runtime's calls nor any call twice. The slow lane runs a copy of it on the call as the program made it, since the
 * runtime may make another call instead. A filter that reads the instruction pointer would only ever see the gate's
 * address, so such a filter is enforced by the dispatcher alone.
 */
#pragma once

#include "sandboxd/runtime/cpu/call_maker.h"

#include <linux/filter.h>

struct thread;

/* A thread's filters, newest first. Threads share them, and they are never freed. */
struct program_filter {
	const struct program_filter *older;
	uint32_t length; /* 0 for strict mode */
	struct sock_filter steps[];
};

/* False if the filters keep the call from being made; *result is then what it returns. */
bool program_filter_passes(struct call *call, long *result);

/* Whether a filter would do anything but allow this call, with all its arguments zero. */
bool program_filter_has_objection(enum call_id call);

/* Adds a filter that the kernel already has, after an exec. 0 or -ENOMEM. */
MUST_CHECK int program_filter_adopt(const struct sock_filter *steps, size_t length);

void program_filter_inherit(struct thread *child);

/* Held around a fork, so that the child never copies a filter that is half installed. */
void program_filter_lock(void);
void program_filter_unlock(void);

/* seccomp(), and prctl(PR_SET_SECCOMP). */
call_maker make_seccomp;
