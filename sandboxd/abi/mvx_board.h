/*
 * What the versions of `detox mvx` and their coordinator share, in a memfd that all of them map.
 *
 * The file starts with the board, and goes on with a ring for each thread. The leader's thread writes its calls there,
 * and its twin in each follower reads them. Rings are never used twice: the file is huge and sparse, and the
 * coordinator frees their pages. The coordinator takes nothing here on trust.
 */
#pragma once

#include "base/common.h"

#define VERSION_LIMIT 8
#define MVX_RING_BYTES (1U << 20)
#define MVX_HEADER_SIZE (64U << 10) /* whole pages on every CPU; the board has as much */
#define MVX_SLOT_SIZE (MVX_HEADER_SIZE + MVX_RING_BYTES)
#define MVX_FIRST_RING 1
#define MVX_STUCK_SECONDS 10

/* The steps by which a follower takes over. Each comment names who sets the step. */
enum succession {
	SUCCESSION_NONE,       /* the coordinator, when it declines or has changed the leader */
	SUCCESSION_CLAIMED,    /* a process of the leader that crashes */
	SUCCESSION_ASKED,      /* the same, once its threads have stopped and it has filled in `crash` */
	SUCCESSION_GRANTED,    /* the coordinator, once the followers have caught up and it has chosen `heir` */
	SUCCESSION_INSTALLING, /* a thread of the heir, which now receives the leader's descriptors */
	SUCCESSION_INSTALLED,  /* the same */
};

struct mvx_version {
	_Alignas(64) uint32_t turn; /* the ticket of the next call that this follower's threads must arrive at */
	uint32_t has_waiters;
	uint32_t stalls;   /* counts the times that the coordinator has found all its threads waiting */
	bool has_finished; /* its first process has ended as the leader's did */
};

struct mvx_board {
	uint32_t coordinator; /* a robust futex: the kernel marks it when the coordinator dies */
	uint32_t following;   /* a bit for each follower that has not been dropped */
	int32_t first_pid;    /* of the first leader */
	uint32_t ring_count, ring_limit;
	bool uses_counter; /* the program, in some version, has read the CPU's cycle counter */

	uint32_t succession; /* enum succession */
	uint32_t leader, heir;
	struct {
		int32_t signal, pid, shown_pid;
		uint32_t ring; /* or 0 */
	} crash;

	_Alignas(64) uint32_t tickets; /* each call takes one as it starts, which orders the calls of all threads */
	struct mvx_version versions[VERSION_LIMIT];
};

/* One version's thread at a ring. Positions count bytes, and wrap around. */
struct mvx_seat {
	_Alignas(64) uint32_t tail; /* what a follower has read */
	uint32_t beats;             /* counts the short sleeps in which it waits */
	uint32_t wanted_turn;
	bool wants_turn;
	bool is_holding; /* it has diverged at what may be the last words of a crashing leader */
	bool has_finished;
	bool must_end;    /* from the coordinator: the leader's process is gone */
	int32_t pid, tid; /* the true ones, or 0 before the thread exists */
};

struct mvx_ring {
	uint32_t head;
	uint32_t last_ordinary; /* just past the start of the latest call that is not among a crash's last words */
	_Alignas(64) uint32_t leader_waits;
	uint32_t awaited_tail;
	uint32_t resume_at; /* the head when the leader last changed */
	bool is_dying; /* the leader's thread is in its handler for a crash, or has been sent a signal from there */
	bool has_crashed;
	uint32_t overdue_at; /* just past the start of the latest signal that came while the thread made no call */
	struct mvx_seat seats[VERSION_LIMIT];
};

/* The values of the SIGSYS by which a thread is told to look up. */
enum mvx_mark {
	MARK_OVERDUE = 0x6d767801, /* a signal has waited long for a call */
	MARK_INTERRUPT,            /* another thread has crashed */
};

/* Whether a position, or a ticket, has got as far as another. */
static inline bool has_reached(uint32_t position, uint32_t goal)
{
	return (int32_t)(position - goal) >= 0;
}

#define SHARED_LOAD(word) __atomic_load_n(&(word), __ATOMIC_SEQ_CST)
#define SHARED_STORE(word, value) __atomic_store_n(&(word), value, __ATOMIC_SEQ_CST)

/* The room for a packet of descriptors that a crashing leader hands over. */
#define BEQUEST_SIZE 2048
#define BEQUEST_DESCRIPTORS 64
