/*
 * What a ring holds. A shared call is an entry and then a result; an ambient call is only a result. Each is followed by
 * pieces of the program's memory, and by a piece whose argument is NO_MORE_PIECES.
 */
#pragma once

#include "policy/core/tables/calls.h"

#include <signal.h>

enum event_kind {
	EVENT_ENTRY = 1,
	EVENT_RESULT,
	EVENT_AMBIENT,
	EVENT_SIGNAL,
	EVENT_PAUSE, /* the thread begins to sleep or to wait for a futex: a bare result, whose `tickets` is its own */
};

/* In the place of a call, for a reading of the CPU's cycle counter. */
#define CALL_CYCLE_COUNTER CALL_COUNT

struct entry {
	uint8_t kind;
	uint16_t call;
	uint32_t ticket;
	uint64_t arguments[CALL_ARGUMENTS]; /* as compared_arguments() gives them */
};

struct result {
	uint8_t kind;
	bool restarts : 1;       /* the call was not made */
	bool signal_follows : 1; /* the next event is a signal, which comes before the call returns */
	uint8_t fired : 4;       /* the triggers of `until` */
	uint16_t call;
	uint32_t tickets; /* how many calls had started when this one ended */
	int64_t value;
	uint32_t detail; /* the ring of a new child; or what an ambient call is matched by */
	uint32_t size;   /* of an ambient call, with its pieces */
};

struct signal_event {
	uint8_t kind;
	bool in_wait;       /* as in struct thread_signals */
	bool is_from_crash; /* another thread is in its handler for one, and may have sent this */
	uint64_t wait_mask;
	siginfo_t info;
};

/* Its bytes follow. */
struct piece {
	uint32_t argument, length;
};

#define NO_MORE_PIECES CALL_ARGUMENTS
#define AMBIENT_LIMIT 8192 /* no ambient event is larger */
