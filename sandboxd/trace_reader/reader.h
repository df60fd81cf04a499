/* Reads the channels, and hands their events to a format in the order in which they happened. */
#pragma once

#include "sandboxd/trace_reader/traced_thread.h"

struct reader {
	int fd;
	struct board *board;
	const struct format *format;
	struct traced_thread *tasks;
	uint64_t channels_seen;
	bool is_damaged; /* the program has written over a channel */
};

/* Makes the file and maps its board, or exits. */
void reader_create(struct reader *reader);

/* Takes all that has been published, and writes its finished lines. Returns whether there was anything. */
bool reader_drain(struct reader *reader);

/* Forgets the threads of processes that have gone unseen; those that were exiting, or with `all` any. */
void reader_sweep(struct reader *reader, bool all);

/* lives.c: what events mean for a thread. */

/* The event is the task's `spare`. */
void task_take(struct reader *reader, struct traced_thread *task);
/* `status` is as wait() gives it, or STATUS_UNKNOWN. */
void task_end(struct reader *reader, struct traced_thread *task, int status);
/* Call it only after a drain that followed the death. */
void process_end(struct reader *reader, int32_t pid, int status);
