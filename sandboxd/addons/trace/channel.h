/*
 * The writing end of a thread's channel to `detox trace`: a ring of events in shared memory. The board is the part of
 * that memory which all threads share; see abi/trace_events.h.
 */
#pragma once

#include "sandboxd/abi/trace_events.h"
#include "sandboxd/runtime/threads/addon.h"

/* NULL unless this process is traced. */
extern struct board *trace_board;

/* Where the running thread's channel is stored. It is NULL until the thread has one. */
static inline struct channel **thread_channel(void)
{
	return ADDON_STATE(thread_self(), trace, struct channel *);
}

/* Maps the board if there is one and it asks for this process, and opens the first thread's channel. */
void channel_start(void);

/* Whether the running thread is traced, and the reader is still there. */
bool channel_open(void);

/* Starts an event, once the ring has EVENT_LIMIT bytes free. NULL if this thread is not traced, or no longer. */
struct event *event_begin(enum event_kind kind, int64_t value);
void event_publish(struct event *event);

/* Where the next piece's bytes go, if as many fit. It counts only once event_keep() has its true length. */
char *event_room(struct event *event, size_t length);
void event_keep(struct event *event, uint64_t address, size_t length);
/* event_room() and event_keep() together, for bytes that are in the runtime's memory. */
void event_add(struct event *event, uint64_t address, const void *bytes, size_t length);

/* Waits until all that this thread has published is in the output. */
void channel_catch_up(void);
