#include "sandboxd/records/allowance.h"

#include "base/raw.h"

#include <time.h>

#define MICROSECONDS 1000000UL

/* Each record moves `paid_until` later, and that may be at most one burst ahead of the clock. */
bool allowance_take(uint64_t *paid_until, unsigned multiple)
{
	struct timespec time = {0};

	RAW(clock_gettime, CLOCK_MONOTONIC, &time);

	uint64_t now = (uint64_t)time.tv_sec * MICROSECONDS + (uint64_t)time.tv_nsec / 1000;
	uint64_t price = MICROSECONDS / ALLOWANCE_A_SECOND / multiple;
	uint64_t old = __atomic_load_n(paid_until, __ATOMIC_RELAXED);

	do {
		if (old >= now + ALLOWANCE_BURST * MICROSECONDS / ALLOWANCE_A_SECOND)
			return false;
	} while (!__atomic_compare_exchange_n(paid_until, &old, larger(old, now) + price, true, __ATOMIC_RELAXED,
	                                      __ATOMIC_RELAXED));
	return true;
}
