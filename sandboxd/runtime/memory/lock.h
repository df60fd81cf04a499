/* A mutex. The program's signal handlers never interrupt its holder, so a thread cannot deadlock with itself. */
#pragma once

#include "base/raw.h"

#include <linux/futex.h>

struct lock {
	uint32_t state;
};

enum {
	LOCK_FREE,
	LOCK_HELD,
	LOCK_CONTENDED,
};

static inline void lock_take(struct lock *lock)
{
	uint32_t expected = LOCK_FREE;

	if (__atomic_compare_exchange_n(&lock->state, &expected, LOCK_HELD, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
		return;
	while (__atomic_exchange_n(&lock->state, LOCK_CONTENDED, __ATOMIC_ACQUIRE) != LOCK_FREE)
		RAW(futex, &lock->state, FUTEX_WAIT_PRIVATE, LOCK_CONTENDED);
}

static inline void lock_release(struct lock *lock)
{
	if (__atomic_exchange_n(&lock->state, LOCK_FREE, __ATOMIC_RELEASE) == LOCK_CONTENDED)
		RAW(futex, &lock->state, FUTEX_WAKE_PRIVATE, 1);
}
