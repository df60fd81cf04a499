/* Reads the channels, and hands their events to a format in the order in which they happened. */
#pragma once

#include "sandboxd/trace_reader/traced_thread.h"

struct reader {
	int fd;
	struct board *board;
	const struct format *format;
	struct traced_thread *threads;
	uint64_t channels_seen;
	bool is_damaged; /* the program has written over a channel */
};

/* Makes the file and maps its board, or exits. */
void reader_create(struct reader *reader);

/* Takes all that has been published, and writes its finished lines. Returns whether there was anything. */
bool reader_drain(struct reader *reader);

/* Forgets the threads of processes that have ended unreported. Without `all` it checks only those that were exiting. */
void reader_sweep(struct reader *reader, bool all);

/* thread_events.c: what events mean for a thread. */

/* Handles the thread's next event, which is in its `spare`. */
void traced_thread_take(struct reader *reader, struct traced_thread *thread);
/* `status` is as wait() gives it, or STATUS_UNKNOWN. */
void traced_thread_end(struct reader *reader, struct traced_thread *thread, int status);
/* Call reader_drain() between the process's death and this, or its last events are lost. */
void process_end(struct reader *reader, int32_t pid, int status);
