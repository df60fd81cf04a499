/*
 * The process that `detox mvx` leaves outside the sandboxes. It starts the versions, passes signals to the leader,
 * drops a follower that is stuck or dead, chooses the one that takes over, and gives the leader's exit status.
 */
#pragma once

#include "sandboxd/abi/mvx_board.h"
#include "sandboxd/launch/launch.h"

#include <sys/types.h>

#define TICK_MILLISECONDS 20
#define STUCK_TICKS (MVX_STUCK_SECONDS * 1000 / TICK_MILLISECONDS)

/* Runs a version for each list of arguments. Returns the leader's exit status, or dies by its signal. */
int mvx_run(const struct launch *launch, char **const *commands, unsigned count, bool is_lockstep);

struct version {
	pid_t pid;     /* of its first process, until that is reaped */
	pid_t session; /* of a follower */
	int status;
	unsigned ticks_since_end;
	bool is_dropped;
	bool has_abdicated; /* so it is left to die of its crash */

	/* Of a follower, as rings_watch() last found it. */
	unsigned idle_ticks, stalled_ticks;
	bool is_ready; /* it has made the calls of a leader that crashes, and waits for the next */
};

struct watched_ring {
	uint32_t index;
	struct mvx_ring *shared;
	struct {
		uint32_t tail, beats;
		unsigned awaited_ticks;
		bool is_gone;
	} seats[VERSION_LIMIT];
	struct watched_ring *next;
};

struct coordinator {
	struct mvx_board *board;
	int file, bequests;
	bool is_lockstep;
	bool has_differed; /* in lockstep */
	unsigned count, leader;
	struct version versions[VERSION_LIMIT];

	struct watched_ring *rings;
	uint32_t rings_seen, ring_limit;

	unsigned heir, heir_ticks; /* while a follower takes over; otherwise `heir` is the leader */
};

static inline bool is_following(const struct coordinator *coordinator, unsigned version)
{
	return version != coordinator->leader && !coordinator->versions[version].is_dropped;
}

/* versions.c */
/* Returns 0, or the exit status after a message. */
int versions_start(struct coordinator *coordinator, const struct launch *launch, char **const *commands);
/* Signals those of a version's processes that are children of this one. With `only_first`, just the first if it lives.
 */
void version_signal(const struct coordinator *coordinator, unsigned version, int signal, bool only_first);
/* `reason` may be NULL, if it has been given. */
void version_drop(struct coordinator *coordinator, unsigned version, const char *reason);

/* rings.c: looks at every thread, once in each tick. */
void rings_watch(struct coordinator *coordinator, bool checks_lives);
/* Whether this is, or has just been, a process of the leader. */
bool rings_show_process(struct coordinator *coordinator, pid_t pid);
/* Whether the leader has a process that has not ended, other than this one. */
bool rings_show_other_process(const struct coordinator *coordinator, pid_t pid);

/* succession.c: takes the next step. True if the following one should come soon. */
bool succession_step(struct coordinator *coordinator, bool is_tick);
