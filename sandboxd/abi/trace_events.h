/*
 * What the traced processes tell `detox trace`, through a memfd that all of them map.
 *
 * The file starts with the board, and goes on with a channel for each thread. A channel is a ring with one writer, so a
 * thread that is stopped or killed half-way through an event holds up nobody, and all that it published outlives it.
 * Channels are never used twice: the file is huge and sparse, and the reader frees their pages.
 */
#pragma once

#include "policy/core/tables/buffers.h"

#define RING_SIZE (256U << 10)
#define EVENT_LIMIT (32U << 10)
#define CHANNEL_SIZE (RING_SIZE + (64U << 10)) /* whole pages on every CPU; the board has as much */
#define SHOWN_ITEMS 32                         /* of an array */

enum moment {
	ON_ENTRY = 1,
	ON_SUCCESS = 2,
	ON_BOTH = 3,
};

enum span_kind {
	SPAN_ITEMS, /* `count` times `size` bytes, and no more than `most` */
	SPAN_STRING,
	SPAN_STRINGS, /* an argv */
	SPAN_LENGTH,  /* only how many strings there are */
	SPAN_VECTOR,  /* `count` times struct iovec, and the start of each buffer */
	SPAN_MESSAGE, /* struct msghdr, its address and its vector */
	SPAN_ACTION,  /* the kernel's struct sigaction */
};

/* What to copy of the memory that an argument points to. */
struct span {
	uint8_t moments; /* enum moment; 0 for never */
	uint8_t kind;
	uint8_t count, argument; /* as in struct buffer */
	uint16_t size, most;
};

/* The start of the file, which the reader and all traced threads share. */
struct board {
	/* What the reader asks for; it sets these before the program starts. */
	bool follows, wants_stacks, wants_records, wants_times;
	bool keeps_step; /* the trace goes where the program's output may, so what came before a write is shown first */
	bool trusts_proc; /* /proc numbers processes as the reader does */
	int32_t first_pid;
	uint32_t string_limit;
	uint64_t channel_limit;
	bool is_traced[CALL_COUNT];
	struct span spans[CALL_COUNT][CALL_ARGUMENTS];

	uint32_t reader;   /* a robust futex: the kernel marks it when the reader dies */
	uint32_t doorbell; /* the reader sleeps on it */
	uint64_t channel_count;
	uint64_t lost_threads; /* how often a thread asked for a channel and got none */
	_Alignas(64) uint64_t sequence;
};

struct channel {
	int32_t pid, tid; /* in the reader's PID namespace */
	bool is_nested;   /* the thread is in another PID namespace */
	uint32_t head;    /* counts bytes, and wraps around */
	uint32_t rung_at; /* the tail when the writer last rang the doorbell */
	uint32_t is_waiting;
	_Alignas(64) uint32_t tail;
	/* An event that starts near the end runs on past it. */
	_Alignas(64) char ring[RING_SIZE + EVENT_LIMIT];
};

_Static_assert(sizeof(struct channel) <= CHANNEL_SIZE && sizeof(struct board) <= CHANNEL_SIZE, "they would overlap");

enum event_kind {
	EVENT_TEXT,   /* part of the record or the stack of the call that is about to be entered */
	EVENT_ENTER,  /* `value` is the call's number; a piece at address 0 holds its arguments */
	EVENT_RETURN, /* `value` is the result */
	EVENT_RESTART,
	EVENT_NO_RETURN,
	EVENT_SIGNAL, /* a piece holds the siginfo_t */
	EVENT_EXEC,   /* this thread is all that an exec has left of its process */
	EVENT_THREAD_EXIT,
	EVENT_PROCESS_EXIT, /* `value` is the status, for both */
};

/* An entry of a channel. Its pieces follow it, each padded to 8 bytes. */
struct event {
	uint32_t size;
	uint8_t kind;
	bool in_vdso;
	uint16_t call;
	uint64_t sequence;
	uint64_t nanoseconds;
	int64_t value;
};

/* A copy of the program's memory. The copy of a string includes the NUL, unless it was cut short. */
struct piece {
	uint64_t address;
	uint64_t length;
	char bytes[];
};

static inline size_t piece_size(size_t length)
{
	return sizeof(struct piece) + align_up(length, 8);
}
