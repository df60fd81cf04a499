/* A thread that takes part in multi-version execution. Those that an allocator or a sanitizer starts do not. */
#pragma once

#include "sandboxd/abi/mvx_board.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/threads/addon.h"
#include "sandboxd/runtime/threads/thread.h"

#include <signal.h>

#define STASH_LIMIT 8

/* A thread's IDs as its program sees them, which are the first leader's; or its true ones. */
struct ids {
	int32_t pid, tid;
};

/* What a child that is about to be made starts with. */
struct birth {
	uint32_t ring; /* 0 for a child that takes no part */
	int32_t shown_tid;
	uintptr_t tid_address; /* where the kernel writes the child's true ID for it, or 0 */
	struct member *parent; /* if that is suspended by a vfork, so that the child must record its result */
};

struct member {
	struct mvx_ring *ring;
	uint32_t index;
	uint32_t position, limit; /* how far it has written or read; how far it may go without another look */
	bool writes; /* the two are the leader's; after a takeover that holds from the thread's next call */
	struct ids shown, real;
	struct birth birth;
	uint32_t spare_ring; /* taken for a child that could not be made */
	int own_fd;          /* a file that it reads for itself, or -1 */
	uint32_t sleeps;     /* in a row */

	volatile bool is_in_call, lets_signal_through;

	/* In the leader. */
	volatile bool accepts_signals;
	volatile bool is_in_vdso;
	bool has_trapped_again;
	uint32_t clock_calls;
	bool has_result; /* its vfork child has recorded the result */
	volatile unsigned stashed;
	int timer; /* plus 1, or 0 */
	siginfo_t stash[STASH_LIMIT];
};

extern struct mvx_board *board;
/* Kept apart from the board, so that no follower can change it. */
extern bool is_leading;

/* Of the process that has taken over, in itself and its descendants; or zeros. */
extern struct renaming {
	int32_t shown, real;
} heir_pid;

static inline struct member **member_of(struct thread *thread)
{
	return ADDON_STATE(thread, mvx, struct member *);
}

/* NULL if the running thread takes no part. */
static inline struct member *member_self(void)
{
	return *member_of(thread_self());
}

static inline unsigned own_version(void)
{
	return sandbox.settings->mvx.version;
}

static inline bool in_lockstep(void)
{
	return sandbox.settings->mvx.is_lockstep;
}

static inline struct mvx_seat *own_seat(const struct member *member)
{
	return &member->ring->seats[own_version()];
}

void board_map(void);
/* Seats the running thread at a ring. With a `shown.tid` of 0 its program sees its true IDs. */
void member_seat(struct member *member, uint32_t ring, struct ids shown);

/* The followers that are left. The process ends if the coordinator has been killed, or in lockstep if a follower is
 * gone. */
uint32_t followers_left(void);
/* In the leader: drops them all, and says why. */
void followers_stop(const char *reason);

/* In a follower: drops this version, and says why unless another of its threads has. `details` may be empty. */
_Noreturn void follower_drop(const char *reason, const char *details);
/* Notes that this thread, or with `is_whole` its process, ends as it should. */
void member_finish(const struct member *member, bool is_whole);

/* Replaces the IDs that the program sees, in a call's arguments, by the true ones. `member` may be NULL. */
void ids_make_real(const struct member *member, struct call *call);
/* The reverse, for a call's result. */
long id_to_show(const struct member *member, enum call_id call, long result);
