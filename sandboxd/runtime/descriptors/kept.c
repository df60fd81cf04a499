/*
 * Kept descriptors are parked at high numbers. If the hard RLIMIT_NOFILE allows, they lie above the soft limit, so that
 * they take no number that the program can use. They are never so high that the kernel's table, which every fork
 * copies, grows large.
 */
#include "sandboxd/runtime/descriptors/kept.h"

#include "base/descriptor_limit.h"
#include "base/raw.h"
#include "sandboxd/runtime/descriptors/forward.h"
#include "sandboxd/runtime/descriptors/nofile_limit.h"
#include "sandboxd/runtime/descriptors/temporary.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/threads/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/close_range.h>
#include <sched.h>
#include <string.h>

#define CLOSED_DESCRIPTOR INT32_MAX /* beyond any limit; -1 means something to some calls */
#define LONGEST_WAIT_MILLISECONDS 200
#define HIGH_NUMBER 4000 /* a program that may have this many descriptors can spare one */

static struct descriptors *thread_descriptors(void)
{
	return thread_self()->descriptors;
}

int descriptor(enum descriptor which)
{
	struct thread *thread = thread_self();

	/*
	 * Races with move_kept(). The store comes before the load, so either that sees the flag and waits, or this sees
	 * the new number.
	 */
	if (!thread->uses_descriptor)
		__atomic_store_n(&thread->uses_descriptor, true, __ATOMIC_SEQ_CST);
	return __atomic_load_n(&thread->descriptors->numbers[which], __ATOMIC_SEQ_CST);
}

static int *entry_of(int fd)
{
	struct descriptors *kept = thread_descriptors();

	for (unsigned which = 0; fd >= 0 && which < COUNT(kept->numbers); which++)
		if (kept->numbers[which] == fd)
			return &kept->numbers[which];
	return NULL;
}

bool descriptor_is_kept(int fd)
{
	return (uint32_t)fd - thread_descriptors()->first < thread_descriptors()->span && entry_of(fd);
}

/*
 * The fast lane reads `first` and `span` in two loads. So the range only grows, and does so before the number is used.
 */
static void publish(int *entry, int fd)
{
	struct descriptors *kept = thread_descriptors();
	uint32_t first = kept->span ? (uint32_t)smaller(kept->first, (uint32_t)fd) : (uint32_t)fd;

	kept->span = (uint32_t)larger(kept->first + kept->span, (uint32_t)fd + 1) - first;
	__atomic_store_n(&kept->first, first, __ATOMIC_RELEASE);
	cpu_lane_avoid((uint32_t)fd, (uint32_t)fd);
	__atomic_store_n(entry, fd, __ATOMIC_SEQ_CST);
}

/* RLIMIT_NOFILE, lifted if it can be, while descriptors are parked. */
struct parking {
	struct rlimit limit;
	bool is_lifted;
};

static struct parking parking_begin(void)
{
	struct parking parking;

	parking.is_lifted = descriptor_limit_lift(&parking.limit);
	return parking;
}

static void parking_finish(const struct parking *parking)
{
	if (parking->is_lifted)
		descriptor_limit_restore(&parking->limit);
}

/* Duplicates the descriptor at a high number. The program's file, the link and the spares are close-on-exec. */
static int park_in(const struct parking *parking, int fd, unsigned which)
{
	long end = (long)parking_end(parking->limit, parking->is_lifted);
	bool outlives_exec = which != DESCRIPTOR_PROGRAM && which != DESCRIPTOR_LINK && which < DESCRIPTOR_COUNT;
	long copy = -EMFILE;

	for (long from = (long)larger((uint64_t)end, DESCRIPTOR_COUNT + 3) - DESCRIPTOR_COUNT; from > 2; from--) {
		copy = RAW(fcntl, fd, outlives_exec ? F_DUPFD : F_DUPFD_CLOEXEC, from);
		if (copy != -EMFILE)
			break;
	}
	return (int)copy;
}

static int park(int fd, unsigned which)
{
	CLEANUP(parking_finish) const struct parking parking = parking_begin();

	return park_in(&parking, fd, which);
}

/* A close-on-exec copy next to the others, or -1. After a change of the limit, park_in() would widen their range. */
static int park_beside_others(int fd)
{
	const struct descriptors *kept = thread_descriptors();
	int copy = kept->was_full ? -1 : (int)RAW(fcntl, fd, F_DUPFD_CLOEXEC, kept->first);

	if (copy >= 0 && (uint32_t)copy - kept->first < COUNT(kept->numbers))
		return copy;
	raw_close(&copy);
	return -1;
}

static void open_spares(const struct parking *parking)
{
	int *numbers = thread_descriptors()->numbers;

	for (unsigned which = DESCRIPTOR_COUNT; which < DESCRIPTOR_COUNT + SPARE_COUNT; which++) {
		if (numbers[which] >= 0)
			continue;

		int fd = park_beside_others(numbers[DESCRIPTOR_RUNTIME]);

		if (fd < 0)
			fd = park_in(parking, numbers[DESCRIPTOR_RUNTIME], which);
		if (fd >= 0)
			publish(&numbers[which], fd);
	}
}

int descriptors_start(const struct handover *handover)
{
	const int *numbers = handover->descriptors;
	struct descriptors *kept = memory_take(sizeof *kept);

	if (!kept)
		return -ENOMEM;
	kept->users = 1;
	kept->hard_limit = handover->hard_limit;
	kept->has_moved = handover->has_moved;
	memset(kept->numbers, -1, sizeof kept->numbers);
	thread_self()->descriptors = kept;

	CLEANUP(parking_finish) const struct parking parking = parking_begin();

	for (unsigned which = 0; which < DESCRIPTOR_COUNT; which++) {
		int fd = numbers[which];

		/* The launcher has parked the channel, since the filter names its number. */
		if (fd >= 0 && which != DESCRIPTOR_CHANNEL && (handover->is_first || which == DESCRIPTOR_PROGRAM)) {
			fd = park_in(&parking, fd, which);
			if (fd < 0)
				return fd;
			RAW(close, numbers[which]);
		}
		if (fd >= 0)
			publish(&kept->numbers[which], fd);
	}
	if (limit_needs_spares(parking.limit))
		open_spares(&parking);
	return 0;
}

void descriptors_open_spares(void)
{
	thread_list_lock();

	const struct parking parking = parking_begin();

	open_spares(&parking);
	parking_finish(&parking);
	thread_list_unlock();
}

bool descriptors_close_spares(void)
{
	int *numbers = thread_descriptors()->numbers;
	bool had_any = false;

	for (unsigned which = DESCRIPTOR_COUNT; which < DESCRIPTOR_COUNT + SPARE_COUNT; which++) {
		int fd = __atomic_exchange_n(&numbers[which], -1, __ATOMIC_SEQ_CST);

		had_any |= fd >= 0;
		raw_close(&fd);
	}
	return had_any;
}

void descriptors_leave_fast_lane(void)
{
	thread_descriptors()->span = UINT32_MAX;
	__atomic_store_n(&thread_descriptors()->first, 0, __ATOMIC_SEQ_CST);
	cpu_lane_avoid(0, UINT32_MAX);
}

struct descriptors *descriptors_inherit(bool shared)
{
	struct descriptors *kept = shared ? thread_descriptors() : memory_take(sizeof *kept);

	if (!kept)
		return NULL;
	if (!shared) {
		*kept = *thread_descriptors();
		kept->users = kept->is_claimed = kept->holders = kept->blocked = kept->sockets_begun =
		        kept->sockets_ended = 0;
	}
	__atomic_add_fetch(&kept->users, 1, __ATOMIC_RELAXED);
	return kept;
}

void descriptors_release(struct descriptors *descriptors)
{
	if (descriptors && __atomic_sub_fetch(&descriptors->users, 1, __ATOMIC_ACQ_REL) == 0)
		memory_give(descriptors, sizeof *descriptors);
}

void descriptors_close(enum descriptor which)
{
	raw_close(&thread_descriptors()->numbers[which]);
	thread_descriptors()->numbers[which] = -1;
}

void descriptors_hide(struct call *call)
{
	for (unsigned rest = call_descriptor_arguments(call->id); rest; rest &= rest - 1) {
		unsigned argument = (unsigned)__builtin_ctz(rest);
		bool is_target = argument == 1 && (call->id == CALL_dup2 || call->id == CALL_dup3);

		if (descriptor_is_kept((int)call->arguments[argument]) && !is_target)
			call->arguments[argument] = CLOSED_DESCRIPTOR;
	}
}

/*
 * Another thread may be about to write a record to the old number, which is about to name a file of the program's. A
 * thread that outlasts the wait is taken to be blocked in its call, and so to have used the number already.
 */
static void wait_for_users(void)
{
	struct thread *self = thread_self();
	unsigned waited = 0;

	self->uses_descriptor = false;
	for (struct thread *thread = thread_list(); thread; thread = thread->next)
		while (thread->descriptors == self->descriptors &&
		       __atomic_load_n(&thread->uses_descriptor, __ATOMIC_SEQ_CST) &&
		       waited++ < LONGEST_WAIT_MILLISECONDS)
			RAW(ppoll, NULL, 0, &(struct timespec){.tv_nsec = 1000000});
	thread_list_done();
}

/* Moves a kept descriptor off a number that the program wants. A spare or the link may be closed instead. */
static long move_kept(int *entry)
{
	unsigned which = (unsigned)(entry - thread_descriptors()->numbers);
	int old = *entry, fd = park(old, which);

	if (fd < 0 && which < DESCRIPTOR_COUNT && which != DESCRIPTOR_LINK)
		return fd;
	if (fd < 0)
		*entry = -1;
	else
		publish(entry, fd);
	wait_for_users();
	return RAW(close, old);
}

void descriptors_replace(enum descriptor which, int fd)
{
	int *entry = &thread_descriptors()->numbers[which];
	int old = *entry, parked = fd < 0 ? fd : park(fd, which);

	if (parked < 0)
		__atomic_store_n(entry, -1, __ATOMIC_SEQ_CST);
	else
		publish(entry, parked);
	wait_for_users();
	raw_close(&old);
}

/* Below a small soft limit, the program may need the number. */
void descriptors_keep_link(int fd)
{
	CLEANUP(parking_finish) const struct parking parking = parking_begin();

	descriptors_close(DESCRIPTOR_LINK);

	int copy = park_beside_others(fd);

	if (copy >= HIGH_NUMBER || (copy >= 0 && (rlim_t)copy >= parking.limit.rlim_cur))
		publish(&thread_descriptors()->numbers[DESCRIPTOR_LINK], copy);
	else
		raw_close(&copy);
}

static long free_number(int target)
{
	int *entry = descriptor_is_kept(target) ? entry_of(target) : NULL;
	struct rlimit limit;

	if (!entry)
		return 0;
	if (RAW(prlimit64, 0, RLIMIT_NOFILE, NULL, &limit) == 0 && (rlim_t)target >= limit.rlim_cur)
		return -EBADF;
	return sandbox.settings->pins_channel && target == sandbox.settings->channel ? -EBADF : move_kept(entry);
}

long make_dup2(struct call *call)
{
	uint32_t target = (uint32_t)call->arguments[1];

	table_claim(target, target);

	long result = free_number((int)target) ?: call_forward(call);

	table_release();
	return result;
}

/* Makes a call that stops the thread from sharing its descriptor table. */
static long forward_unsharing(struct call *call)
{
	struct descriptors *copy = descriptors_inherit(false);
	long result = copy ? call_forward(call) : -ENOMEM;

	descriptors_release(result ? copy : thread_descriptors());
	if (!result)
		thread_self()->descriptors = copy;
	return result;
}

long make_unshare(struct call *call)
{
	return call->arguments[0] & CLONE_FILES ? forward_unsharing(call) : call_forward(call);
}

long make_close_range(struct call *call)
{
	uint64_t first = (uint32_t)call->arguments[0], last = (uint32_t)call->arguments[1];
	unsigned flags = (unsigned)call->arguments[2];

	if (first > last)
		return call_forward(call);
	/* First with a range past every descriptor, so that the kernel only checks the flags and unshares the table. */
	call->arguments[0] = call->arguments[1] = UINT32_MAX;

	long result = flags & CLOSE_RANGE_UNSHARE ? forward_unsharing(call) : call_forward(call);

	table_claim((uint32_t)first, (uint32_t)last);
	while (!result && first <= last) {
		uint64_t next = last + 1; /* the first kept descriptor in what is left */

		for (unsigned which = 0; which < DESCRIPTOR_COUNT + SPARE_COUNT; which++)
			if (thread_descriptors()->numbers[which] >= (int64_t)first)
				next = smaller(next, (uint64_t)thread_descriptors()->numbers[which]);
		if (next > first)
			result = RAW(close_range, first, next - 1, flags & ~CLOSE_RANGE_UNSHARE);
		first = next + 1;
	}
	table_release();
	return result;
}
