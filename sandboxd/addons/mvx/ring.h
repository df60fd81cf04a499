/* A thread's ring as a stream of bytes, and the waiting at both its ends. */
#pragma once

#include "sandboxd/addons/mvx/member.h"

/* The writing end. A put waits while the ring is full. Memory that cannot be read counts as zeros. */

void ring_put_piece(struct member *member, unsigned argument, uintptr_t address, size_t length);
/* After this, puts of as many bytes do not wait, and so publish nothing. */
void ring_reserve(struct member *member, size_t size);
/* Writes over bytes that are not published yet. */
void ring_amend(struct member *member, uint32_t position, const void *bytes, size_t size);
/* Waits until every follower has read all that is published. */
void ring_await_followers(struct member *member);

static inline char *ring_byte(const struct member *member, uint32_t position)
{
	return (char *)member->ring + MVX_HEADER_SIZE + position % MVX_RING_BYTES;
}

static inline void ring_put(struct member *member, const void *bytes, size_t size)
{
	if (UNLIKELY(member->limit - member->position < size))
		ring_reserve(member, size);
	if (UNLIKELY(member->position % MVX_RING_BYTES + size > MVX_RING_BYTES))
		ring_amend(member, member->position, bytes, size);
	else
		__builtin_memcpy(ring_byte(member, member->position), bytes, size);
	member->position += size;
}

static inline void ring_publish(struct member *member)
{
	__atomic_store_n(&member->ring->head, member->position, __ATOMIC_RELEASE);
}

/* The reading end. The functions that wait return false if this version has become the leader meanwhile. */

size_t ring_unread(const struct member *member);
bool ring_has(struct member *member, size_t size);
MUST_CHECK bool ring_await(struct member *member, size_t size);
/* Copies bytes that are published and not released. */
void ring_peek(const struct member *member, uint32_t position, void *bytes, size_t size);
/* For the bytes inside an event, which always come. */
void ring_take(struct member *member, void *bytes, size_t size);
/* Takes `length` bytes, and gives the program as many as it has room for. */
void ring_take_into(struct member *member, size_t length, uintptr_t address, size_t room);
/* Takes `length` bytes if they equal the program's, and returns that. Otherwise it returns where they first differ. */
size_t ring_compare(struct member *member, uintptr_t address, size_t length);
/* Lets the leader write over what has been taken. */
void ring_release(struct member *member);

/* Waits until this version's threads have arrived at all the calls before that ticket. */
MUST_CHECK bool turn_await(struct member *member, uint32_t ticket);
void turn_pass(uint32_t ticket);

/* A follower's one way to wait: a short sleep on a futex, whose result it returns. The process ends here if it must. */
long follower_sleep(struct member *member, uintptr_t word, uint32_t value, bool is_private);
