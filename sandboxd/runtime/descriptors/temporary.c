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
#define TURN_LIMIT 8
#define FIRST_TURN_NANOSECONDS 1000000L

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

bool table_is_shared(void)
{
	return __atomic_load_n(&thread_self()->descriptors->users, __ATOMIC_RELAXED) > 1;
}

static void hold(struct thread *self)
{
	self->temporaries.are_open = true;
	__atomic_add_fetch(&self->descriptors->holders, 1, __ATOMIC_SEQ_CST);
}

void temporaries_let_go(struct thread *thread)
{
	struct descriptors *table = thread->descriptors;

	if (thread->temporaries.are_open && __atomic_sub_fetch(&table->holders, 1, __ATOMIC_SEQ_CST) == 0 &&
	    __atomic_load_n(&table->is_claimed, __ATOMIC_SEQ_CST))
		RAW(futex, &table->holders, FUTEX_WAKE_PRIVATE, INT32_MAX);
	if (thread->temporaries.keeps_claim)
		clear(&table->is_claimed);
	thread->temporaries.are_open = thread->temporaries.keeps_claim = false;
}

/* Races with table_claim(). Each announces itself and then looks for the other, so at least one of them waits. */
void temporaries_begin(void)
{
	struct thread *self = thread_self();
	uint32_t *claimed = &self->descriptors->is_claimed;

	for (bool waits = true; !self->temporaries.are_open && table_is_shared();) {
		hold(self);
		if (waits && __atomic_load_n(claimed, __ATOMIC_SEQ_CST)) {
			temporaries_let_go(self);
			waits = wait_until_clear(claimed, &long_wait);
		}
	}
}

void temporaries_end(void)
{
	struct thread *self = thread_self();

	if (UNLIKELY(self->temporaries.took_spares)) {
		self->temporaries.took_spares = false;
		temporaries_begin();
		limit_keep_spares();
	}
	temporaries_let_go(self);
}

void temporary_sockets_begin(void)
{
	__atomic_add_fetch(&thread_self()->descriptors->sockets_begun, 1, __ATOMIC_SEQ_CST);
}

void temporary_sockets_end(void)
{
	__atomic_add_fetch(&thread_self()->descriptors->sockets_ended, 1, __ATOMIC_SEQ_CST);
}

/* These take their number before they can block. recvmsg takes its numbers afterwards, and so cannot be held back. */
static bool opens_descriptor(const struct call *call)
{
	switch (call_spelling(call->id)->operation) {
	case OP_fcntl:
		return (int)call->arguments[1] == F_DUPFD || (int)call->arguments[1] == F_DUPFD_CLOEXEC;
	case OP_accept:
	case OP_dup:
	case OP_epoll_create:
	case OP_eventfd:
	case OP_inotify_init:
	case OP_io_uring_setup:
	case OP_memfd_create:
	case OP_mq_open:
	case OP_open:
	case OP_pidfd_getfd:
	case OP_pidfd_open:
	case OP_pipe:
	case OP_signalfd:
	case OP_socket:
	case OP_socketpair:
	case OP_timerfd_create:
		return true;
	default:
		return false;
	}
}

/* Races with table_claim_room(), as temporaries_begin() does with table_claim(). */
static void wait_to_open(struct thread *self)
{
	uint32_t *claimed = &self->descriptors->is_claimed;

	do {
		__atomic_store_n(&self->temporaries.is_opening, FLAG_SET, __ATOMIC_SEQ_CST);
		if (!__atomic_load_n(claimed, __ATOMIC_SEQ_CST))
			return;
		clear(&self->temporaries.is_opening);
	} while (wait_until_clear(claimed, &long_wait));
}

void temporaries_before_blocking(const struct call *call)
{
	struct thread *self = thread_self();

	if (self->temporaries.are_open && call->pin && *call->pin >= 0) {
		self->temporaries.is_blocked = FLAG_SET;
		__atomic_store_n(&self->temporaries.blocked_pin, *call->pin + 1, __ATOMIC_SEQ_CST);
		__atomic_add_fetch(&self->descriptors->blocked, 1, __ATOMIC_SEQ_CST);
	}
	if (self->temporaries.are_open)
		temporaries_let_go(self);
	if (UNLIKELY(__atomic_load_n(&self->descriptors->was_full, __ATOMIC_RELAXED)) && opens_descriptor(call))
		wait_to_open(self);
}

void temporaries_after_blocking(const struct call *call)
{
	struct thread *self = thread_self();

	if (UNLIKELY(self->temporaries.is_opening))
		clear(&self->temporaries.is_opening);
	if (!self->temporaries.is_blocked)
		return;
	clear(&self->temporaries.is_blocked);
	temporaries_begin();
	*call->pin = __atomic_exchange_n(&self->temporaries.blocked_pin, 0, __ATOMIC_SEQ_CST) - 1;
	__atomic_sub_fetch(&self->descriptors->blocked, 1, __ATOMIC_SEQ_CST);
}

static void close_blocked_pin(struct temporaries *other)
{
	int pin = other->blocked_pin ? __atomic_exchange_n(&other->blocked_pin, 0, __ATOMIC_SEQ_CST) - 1 : -1;

	raw_close(&pin);
}

/* False if it has spared the socket of a thread that has just woken, and has still to read the supervisor's reply. */
static bool close_blocked_pins(const struct descriptors *table, uint32_t first, uint32_t last, bool spares)
{
	bool is_done = true;

	for (struct thread *thread = thread_list(); thread; thread = thread->next) {
		int pin = __atomic_load_n(&thread->temporaries.blocked_pin, __ATOMIC_SEQ_CST) - 1;

		if (thread->descriptors != table || pin < 0 || (uint32_t)pin < first || (uint32_t)pin > last)
			continue;
		if (wait_until_clear(&thread->temporaries.is_blocked, &short_wait) && spares &&
		    !(RAW(fcntl, pin, F_GETFL) & O_PATH))
			is_done = false;
		else
			close_blocked_pin(&thread->temporaries);
	}
	thread_list_done();
	return is_done;
}

bool is_blocked_pin(int fd)
{
	const struct descriptors *table = thread_self()->descriptors;
	bool is_found = false;

	if (fd < 0 || !__atomic_load_n(&table->blocked, __ATOMIC_SEQ_CST))
		return false;
	for (const struct thread *thread = thread_list(); thread; thread = thread->next)
		is_found |= thread->descriptors == table && thread->temporaries.blocked_pin - 1 == fd;
	thread_list_done();
	return is_found;
}

static void wait_for_holders(struct descriptors *table)
{
	uint32_t seen;

	for (unsigned spins = 0; (seen = __atomic_load_n(&table->holders, __ATOMIC_SEQ_CST)); spins++)
		if (spins >= SPINS && RAW(futex, &table->holders, FUTEX_WAIT_PRIVATE, seen, &long_wait) == -ETIMEDOUT)
			return;
}

static void take_claim(struct descriptors *table)
{
	for (uint32_t seen = FLAG_CLEAR; !__atomic_compare_exchange_n(&table->is_claimed, &seen, FLAG_SET, false,
	                                                              __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST) &&
	                                 wait_until_clear(&table->is_claimed, &long_wait);)
		seen = FLAG_CLEAR;
	wait_for_holders(table);
}

/* The caller's temporary descriptors no longer count as open, so it must hold none that it will still use. */
void table_claim(uint32_t first, uint32_t last)
{
	struct thread *self = thread_self();
	struct descriptors *table = self->descriptors;

	temporaries_let_go(self);
	if (!table_is_shared())
		return;
	take_claim(table);
	/* A thread that has woken waits for the claim to end, so it is given a turn. */
	for (unsigned turns = 0; first <= last && __atomic_load_n(&table->blocked, __ATOMIC_SEQ_CST) &&
	                         !close_blocked_pins(table, first, last, turns < TURN_LIMIT);
	     turns++) {
		clear(&table->is_claimed);
		RAW(futex, &(uint32_t){0}, FUTEX_WAIT_PRIVATE, 0,
		    &(struct timespec){.tv_nsec = FIRST_TURN_NANOSECONDS << turns});
		take_claim(table);
	}
}

void table_claim_for_self(void)
{
	struct thread *self = thread_self();

	table_claim(NO_NUMBERS);
	/* Not table_is_shared(): the last other thread may have ended since the claim was made. */
	if (!self->descriptors->is_claimed)
		return;
	hold(self);
	self->temporaries.keeps_claim = true;
}

void table_claim_room(void)
{
	struct thread *self = thread_self();

	table_claim_for_self();
	if (!self->temporaries.keeps_claim)
		return;
	if (!__atomic_exchange_n(&self->descriptors->was_full, true, __ATOMIC_SEQ_CST))
		descriptors_leave_fast_lane();
	/* A call that is still under way after the wait has its number already, and is not waited for again. */
	for (struct thread *thread = thread_list(); thread; thread = thread->next)
		if (thread->descriptors == self->descriptors &&
		    !wait_until_clear(&thread->temporaries.is_opening, &short_wait))
			clear(&thread->temporaries.is_opening);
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
		struct temporaries *other = &thread->temporaries;

		if (has_own_table && thread->descriptors == table)
			close_blocked_pin(other);
		/* Tested first, since any write would make the kernel copy the page. */
		if (other->are_open || other->is_blocked || other->is_opening)
			*other = (struct temporaries){0};
	}
	thread_list_done();
	table->is_claimed = table->holders = table->blocked = table->sockets_begun = table->sockets_ended = 0;
}

/*
 * Every pin is open with O_PATH. So any other open descriptor can be closed without a claim, unless it may be a
 * temporary socket. One that is not open gets EBADF without the call, which could hit a pin opened meanwhile.
 */
long make_close(struct call *call)
{
	struct descriptors *table = thread_self()->descriptors;
	uint32_t fd = (uint32_t)call->arguments[0], ended = __atomic_load_n(&table->sockets_ended, __ATOMIC_SEQ_CST);
	long flags = table_is_shared() && !call->has_listener ? RAW(fcntl, fd, F_GETFL) : 0;

	if (flags == -EBADF)
		return flags;
	if (flags < 0 ||
	    !(flags & O_PATH || (flags == O_RDWR && __atomic_load_n(&table->sockets_begun, __ATOMIC_SEQ_CST) != ended)))
		return call_forward(call);
	table_claim(fd, fd);

	long result = call_forward(call);

	table_release();
	return result;
}
