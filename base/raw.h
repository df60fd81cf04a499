/*
 * System calls without the C library. A failure is returned as a negative errno.
 *
 * In the runtime these calls go through the gate, and the policy does not judge them. In hosted code they are plain
 * system calls.
 */
#pragma once

#include "base/common.h"

#include <asm/unistd.h>

/* Newer than the oldest headers that we build with. Numbers from 424 up are the same on every CPU. */
#ifndef __NR_fchmodat2
#define __NR_fchmodat2 452
#endif
#ifndef __NR_mseal
#define __NR_mseal 462
#endif

long raw_call(long a0, long a1, long a2, long a3, long a4, long a5, long number);

/* RAW(close, fd). Missing arguments are zero. */
#define RAW(...) RAW_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define RAW_PADDED(name, a0, a1, a2, a3, a4, a5, ...)                                                                  \
	raw_call((long)(a0), (long)(a1), (long)(a2), (long)(a3), (long)(a4), (long)(a5), __NR_##name)

/* Whether a result is an errno. Use it where the result may be an address, which can look negative. */
static inline bool raw_failed(long result)
{
	return (unsigned long)result > -4096UL;
}

/* Closes a descriptor when it goes out of scope: `CLEANUP(raw_close) int fd`. */
static inline void raw_close(const int *fd)
{
	if (*fd >= 0)
		RAW(close, *fd);
}
