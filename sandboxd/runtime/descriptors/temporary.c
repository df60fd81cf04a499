#include "sandboxd/runtime/descriptors/temporary.h"

#include "base/raw.h"
#include "sandboxd/runtime/descriptors/forward.h"
#include "sandboxd/runtime/descriptors/kept.h"
#include "sandboxd/runtime/descriptors/nofile_limit.h"
#include "sandboxd/runtime/threads/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>

#define SPINS 2000

enum {
	FLAG_CLEAR,
	FLAG_SET,
	FLAG_AWAITED,
};

/* A path lookup may hang in a file system, even in one that the waiting thread serves. So every wait has a limit. */
static const struct timespec long_wait = {.tv_sec = 2};
/* A call that has blocked for this long is taken to have looked its pin up, so the pin can be closed. */
static const struct timespec short_wait = {.tv_nsec = 200000000};

static bool wait_until_clear(uint32_t *flag, const struct timespec *limit)
{
	for (unsigned spins = 0;; spins++) {
		uint32_t seen = __atomic_load_n(flag, __ATOMIC_SEQ_CST);

		if (seen == FLAG_CLEAR)
			return true;
		if (spins >= SPINS &&
		    __atomic_compare_exchange_n(flag, &seen, FLAG_AWAITED, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST) &&
		    RAW(futex, flag, FUTEX_WAIT_PRIVATE, FLAG_AWAITED, limit) == -ETIMEDOUT)
			return false;
	}
}

static void clear(uint32_t *flag)
{
	if (__atomic_exchange_n(flag, FLAG_CLEAR, __ATOMIC_SEQ_CST) == FLAG_AWAITED)
		RAW(futex, flag, FUTEX_WAKE_PRIVATE, INT32_MAX);
}

static bool table_is_shared(const struct thread *thread)
{
	return __atomic_load_n(&thread->descriptors->users, __ATOMIC_RELAXED) > 1;
}

/* Races with table_claim(). Each sets its flag and then reads the other's, so at least one sees the other and waits. */
void temporaries_begin(void)
{
	struct thread *self = thread_self();
	uint32_t *claimed = &self->descriptors->is_claimed;

	for (bool waits = true; !self->temporaries.are_open && table_is_shared(self);) {
		__atomic_store_n(&self->temporaries.are_open, FLAG_SET, __ATOMIC_SEQ_CST);
		if (waits && __atomic_load_n(claimed, __ATOMIC_SEQ_CST)) {
			clear(&self->temporaries.are_open);
			waits = wait_until_clear(claimed, &long_wait);
		}
	}
}

void temporaries_end(void)
{
	struct temporaries *temporaries = &thread_self()->temporaries;

	if (UNLIKELY(temporaries->took_spares)) {
		temporaries->took_spares = false;
		temporaries_begin();
		limit_keep_spares();
	}
	if (temporaries->are_open)
		clear(&temporaries->are_open);
}

void temporaries_before_blocking(const int *pin)
{
	struct temporaries *temporaries = &thread_self()->temporaries;

	if (!temporaries->are_open)
		return;
	if (pin && *pin >= 0) {
		temporaries->is_blocked = FLAG_SET;
		__atomic_store_n(&temporaries->blocked_pin, *pin + 1, __ATOMIC_SEQ_CST);
	}
	clear(&temporaries->are_open);
}

void temporaries_after_blocking(int *pin)
{
	struct temporaries *temporaries = &thread_self()->temporaries;

	if (!temporaries->is_blocked)
		return;
	clear(&temporaries->is_blocked);
	temporaries_begin();
	*pin = __atomic_exchange_n(&temporaries->blocked_pin, 0, __ATOMIC_SEQ_CST) - 1;
}

static void close_blocked_pin(struct temporaries *other)
{
	int pin = other->blocked_pin ? __atomic_exchange_n(&other->blocked_pin, 0, __ATOMIC_SEQ_CST) - 1 : -1;

	raw_close(&pin);
}

/* The caller's temporary descriptors no longer count as open, so it must hold none that it will still use. */
void table_claim(uint32_t first, uint32_t last)
{
	struct thread *self = thread_self();
	uint32_t *claimed = &self->descriptors->is_claimed;

	temporaries_before_blocking(NULL);
	if (!table_is_shared(self))
		return;
	for (uint32_t seen = FLAG_CLEAR;
	     !__atomic_compare_exchange_n(claimed, &seen, FLAG_SET, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST) &&
	     wait_until_clear(claimed, &long_wait);)
		seen = FLAG_CLEAR;
	for (struct thread *thread = thread_list(); thread; thread = thread->next) {
		struct temporaries *other = &thread->temporaries;

		if (thread->descriptors != self->descriptors)
			continue;
		wait_until_clear(&other->are_open, &long_wait);

		int pin = __atomic_load_n(&other->blocked_pin, __ATOMIC_SEQ_CST) - 1;

		if (pin >= 0 && (uint32_t)pin >= first && (uint32_t)pin <= last) {
			wait_until_clear(&other->is_blocked, &short_wait);
			close_blocked_pin(other);
		}
	}
	thread_list_done();
}

void table_release(void)
{
	uint32_t *claimed = &thread_self()->descriptors->is_claimed;

	if (*claimed)
		clear(claimed);
}

void table_release_in_child(bool has_own_table)
{
	struct descriptors *table = thread_self()->descriptors;

	for (struct thread *thread = thread_list(); thread; thread = thread->next) {
		if (has_own_table && thread->descriptors == table)
			close_blocked_pin(&thread->temporaries);
		/* Tested first, since any write would make the kernel copy the page. */
		if (thread->temporaries.are_open || thread->temporaries.is_blocked)
			thread->temporaries = (struct temporaries){0};
	}
	thread_list_done();
	table->is_claimed = FLAG_CLEAR;
}

/*
 * Every pin is open with O_PATH. So any other open descriptor can be closed without a claim. One that is not open gets
 * EBADF without the call, which could hit a pin opened meanwhile.
 */
long make_close(struct call *call)
{
	uint32_t fd = (uint32_t)call->arguments[0];
	long flags = table_is_shared(thread_self()) && !call->supervised ? RAW(fcntl, fd, F_GETFL) : 0;

	if (flags == -EBADF)
		return flags;
	if (flags < 0 || !(flags & O_PATH))
		return call_forward(call);
	table_claim(fd, fd);

	long result = call_forward(call);

	table_release();
	return result;
}
