/* The leader makes no system call to wake a follower unless it must wait for it. The followers poll. */
#include "sandboxd/addons/mvx/ring.h"

#include "base/raw.h"
#include "sandboxd/addons/mvx/events.h"
#include "sandboxd/addons/mvx/succession.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/threads/program_memory.h"

#include <linux/futex.h>
#include <string.h>

#define SHORTEST_SLEEP_NANOSECONDS 4000000
#define SLEEP_DOUBLINGS 1

static size_t before_wrap(uint32_t position, size_t size)
{
	return smaller(size, MVX_RING_BYTES - position % MVX_RING_BYTES);
}

/* Waits until each follower's tail has reached the position. The coordinator drops one whose tail never does. */
static void await_tails(struct member *member, uint32_t goal)
{
	struct mvx_ring *ring = member->ring;

	ring_publish(member);
	SHARED_STORE(ring->awaited_tail, goal);
	SHARED_STORE(ring->leader_waits, true);
	RAW(futex, &ring->head, FUTEX_WAKE, VERSION_LIMIT);
	for (unsigned version = 0; version < VERSION_LIMIT; version++)
		for (uint32_t tail; followers_left() >> version & 1 &&
		                    !has_reached(tail = SHARED_LOAD(ring->seats[version].tail), goal);)
			RAW(futex, &ring->seats[version].tail, FUTEX_WAIT, tail,
			    &(struct timespec){.tv_nsec = SHORTEST_SLEEP_NANOSECONDS << SLEEP_DOUBLINGS});
	SHARED_STORE(ring->leader_waits, false);
}

void ring_await_followers(struct member *member)
{
	await_tails(member, member->position);
}

static void find_limit(struct member *member)
{
	uint32_t backlog = 0;

	for (uint32_t left = followers_left(); left; left &= left - 1)
		backlog =
		        larger(backlog, member->position - SHARED_LOAD(member->ring->seats[__builtin_ctz(left)].tail));
	member->limit = member->position + MVX_RING_BYTES - smaller(backlog, MVX_RING_BYTES);
}

void ring_reserve(struct member *member, size_t size)
{
	if (member->limit - member->position >= size)
		return;
	for (find_limit(member); member->limit - member->position < size; find_limit(member))
		await_tails(member, member->position - MVX_RING_BYTES / 2);
}

void ring_amend(struct member *member, uint32_t position, const void *bytes, size_t size)
{
	size_t first = before_wrap(position, size);

	memcpy(ring_byte(member, position), bytes, first);
	if (first < size)
		memcpy(ring_byte(member, 0), (const char *)bytes + first, size - first);
}

/* The kernel takes what lies before a bad page, so that much must be compared. */
static void read_or_zero(char *to, uintptr_t from, size_t size)
{
	if (program_read(to, from, size) == 0)
		return;
	for (size_t done = 0, part; done < size; done += part) {
		part = smaller(size - done, page_size - (from + done) % page_size);
		if (program_read(to + done, from + done, part) < 0)
			memset(to + done, 0, part);
	}
}

void ring_put_piece(struct member *member, unsigned argument, uintptr_t address, size_t length)
{
	ring_put(member, &(struct piece){argument, length}, sizeof(struct piece));
	for (size_t part; length; length -= part, address += part) {
		part = before_wrap(member->position, smaller(length, MVX_RING_BYTES / 4));
		ring_reserve(member, part);
		read_or_zero(ring_byte(member, member->position), address, part);
		member->position += part;
	}
}

long follower_sleep(struct member *member, uintptr_t word, uint32_t value, bool is_private)
{
	struct mvx_seat *seat = own_seat(member);
	bool is_over = SHARED_LOAD(seat->must_end);

	if (is_over)
		member_finish(member, true);
	if (is_over || (!(followers_left() >> own_version() & 1) && SHARED_LOAD(board->leader) != own_version()))
		RAW(exit_group, 0);

	struct timespec time = {.tv_nsec = SHORTEST_SLEEP_NANOSECONDS << smaller(member->sleeps++, SLEEP_DOUBLINGS)};
	long result = RAW(futex, word, is_private ? FUTEX_WAIT_PRIVATE : FUTEX_WAIT, value, &time);

	SHARED_STORE(seat->beats, seat->beats + 1);
	succession_consider(member);
	return result;
}

size_t ring_unread(const struct member *member)
{
	return __atomic_load_n(&member->ring->head, __ATOMIC_ACQUIRE) - member->position;
}

void ring_release(struct member *member)
{
	struct mvx_ring *ring = member->ring;

	SHARED_STORE(own_seat(member)->tail, member->position);
	if (SHARED_LOAD(ring->leader_waits) && has_reached(member->position, SHARED_LOAD(ring->awaited_tail)))
		RAW(futex, &own_seat(member)->tail, FUTEX_WAKE, 1);
}

/* `limit` is the head as it was last seen, which spares the leader's cache. */
bool ring_has(struct member *member, size_t size)
{
	if (!has_reached(member->limit, member->position + size))
		member->limit = member->position + ring_unread(member);
	return has_reached(member->limit, member->position + size);
}

bool ring_await(struct member *member, size_t size)
{
	for (member->sleeps = 0; !ring_has(member, size);) {
		if (is_leading)
			return false;
		if (in_lockstep() && SHARED_LOAD(member->ring->has_crashed))
			follower_drop("has not crashed where the leader did", "");
		/* The start of an event is kept as long as can be, to show the call if it differs. */
		if (member->position - own_seat(member)->tail >= MVX_RING_BYTES / 4)
			ring_release(member);
		follower_sleep(member, (uintptr_t)&member->ring->head, member->limit, false);
	}
	return true;
}

void ring_peek(const struct member *member, uint32_t position, void *bytes, size_t size)
{
	size_t first = before_wrap(position, size);

	memcpy(bytes, ring_byte(member, position), first);
	if (first < size)
		memcpy((char *)bytes + first, ring_byte(member, 0), size - first);
}

/* How many of the next bytes can be used in place. It is at least 1. */
static size_t next_part(struct member *member, size_t length)
{
	if (!ring_await(member, 1))
		follower_drop("has found a call cut off", "");
	return before_wrap(member->position, smaller(length, member->limit - member->position));
}

void ring_take(struct member *member, void *bytes, size_t size)
{
	for (size_t done = 0, part; done < size; done += part, member->position += part) {
		part = next_part(member, size - done);
		memcpy((char *)bytes + done, ring_byte(member, member->position), part);
	}
}

void ring_take_into(struct member *member, size_t length, uintptr_t address, size_t room)
{
	for (size_t done = 0, part; done < length; done += part, member->position += part) {
		part = next_part(member, length - done);
		if (done < room)
			(void)!program_write(address + done, ring_byte(member, member->position),
			                     smaller(part, room - done));
	}
}

size_t ring_compare(struct member *member, uintptr_t address, size_t length)
{
	char own[4096];

	for (size_t done = 0, part; done < length; done += part, member->position += part) {
		part = next_part(member, smaller(length - done, sizeof own));

		const char *leaders = ring_byte(member, member->position);

		read_or_zero(own, address + done, part);
		if (memcmp(own, leaders, part) == 0)
			continue;
		for (size_t at = 0; at < part; at++)
			if (own[at] != leaders[at])
				return done + at;
	}
	return length;
}

bool turn_await(struct member *member, uint32_t ticket)
{
	struct mvx_version *version = &board->versions[own_version()];
	struct mvx_seat *seat = own_seat(member);

	if (has_reached(SHARED_LOAD(version->turn), ticket))
		return true;
	seat->wanted_turn = ticket;
	SHARED_STORE(seat->wants_turn, true);
	member->sleeps = 0;
	for (uint32_t turn; !has_reached(turn = SHARED_LOAD(version->turn), ticket) && !is_leading;) {
		SHARED_STORE(version->has_waiters, true);
		follower_sleep(member, (uintptr_t)&version->turn, turn, false);
	}
	SHARED_STORE(seat->wants_turn, false);
	return !is_leading;
}

/* The coordinator may have moved the turn on already. */
void turn_pass(uint32_t ticket)
{
	struct mvx_version *version = &board->versions[own_version()];

	__atomic_compare_exchange_n(&version->turn, &ticket, ticket + 1, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
	if (SHARED_LOAD(version->has_waiters) && __atomic_exchange_n(&version->has_waiters, false, __ATOMIC_SEQ_CST))
		RAW(futex, &version->turn, FUTEX_WAKE, INT32_MAX);
}
