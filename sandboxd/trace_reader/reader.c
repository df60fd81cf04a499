#include "sandboxd/trace_reader/reader.h"

#include "base/raw.h"
#include "sandboxd/launch/launch.h"
#include "sandboxd/launch/watcher.h"
#include "sandboxd/trace_reader/output.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define NO_EVENT UINT64_MAX

static void *map_part(int fd, uint64_t index)
{
	void *part = mmap(NULL, CHANNEL_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)(index * CHANNEL_SIZE));

	if (part == MAP_FAILED)
		launch_fail("cannot map the trace");
	return part;
}

void reader_create(struct reader *reader)
{
	uint64_t size;

	reader->fd = watcher_make_file("detox-trace", 2UL * CHANNEL_SIZE, &size);
	reader->board = map_part(reader->fd, 0);
	reader->board->channel_limit = size / CHANNEL_SIZE - 1;
}

static void find_new_channels(struct reader *reader)
{
	uint64_t count = __atomic_load_n(&reader->board->channel_count, __ATOMIC_ACQUIRE);

	while (reader->channels_seen < smaller(count, reader->board->channel_limit)) {
		struct traced_thread *thread = calloc(1, sizeof *thread);

		if (!thread || !(thread->spare = malloc(EVENT_LIMIT)) || !(thread->kept = malloc(EVENT_LIMIT)))
			launch_fail("cannot follow a new thread");
		thread->index = ++reader->channels_seen;
		thread->channel = map_part(reader->fd, thread->index);
		thread->last_status = STATUS_UNKNOWN;
		thread->next = reader->threads;
		reader->threads = thread;
	}
}

static const struct event *next_event(const struct traced_thread *thread)
{
	return (const struct event *)(thread->channel->ring + thread->read_to % RING_SIZE);
}

static uint64_t next_sequence(const struct traced_thread *thread)
{
	return thread->read_to == thread->read_limit || thread->has_ended ? NO_EVENT : next_event(thread)->sequence;
}

/* The program can write to its channel at any time, so an event is copied before it is checked and used. */
static void take_event(struct reader *reader, struct traced_thread *thread)
{
	uint32_t size = __atomic_load_n(&next_event(thread)->size, __ATOMIC_RELAXED);

	if (size < sizeof(struct event) || size % 8 ||
	    size > smaller(EVENT_LIMIT, thread->read_limit - thread->read_to)) {
		reader->is_damaged = true;
		thread->read_to = thread->read_limit & ~7U;
		thread->read_limit = thread->read_to;
		return;
	}
	memcpy(thread->spare, next_event(thread), size);
	thread->spare->size = size;
	thread->read_to += size;
	traced_thread_take(reader, thread);
}

/* Takes one thread's events for as long as they are the oldest. False if none is older than `limit`. */
static bool take_oldest(struct reader *reader, uint64_t limit)
{
	struct traced_thread *oldest = NULL;
	uint64_t first = limit, second = limit;

	for (struct traced_thread *thread = reader->threads; thread; thread = thread->next) {
		uint64_t sequence = next_sequence(thread);

		second = smaller(second, larger(first, sequence));
		if (sequence < first) {
			first = sequence;
			oldest = thread;
		}
	}
	if (!oldest)
		return false;
	do
		take_event(reader, oldest);
	while (next_sequence(oldest) < second);
	return true;
}

static void make_room(const struct traced_thread *thread)
{
	struct channel *channel = thread->channel;

	if (channel->tail == thread->read_to)
		return;
	__atomic_store_n(&channel->tail, thread->read_to, __ATOMIC_SEQ_CST);
	if (__atomic_exchange_n(&channel->is_waiting, false, __ATOMIC_SEQ_CST))
		RAW(futex, &channel->tail, FUTEX_WAKE, 1);
}

static void forget(const struct reader *reader, struct traced_thread *thread)
{
	munmap(thread->channel, CHANNEL_SIZE);
	fallocate(reader->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)(thread->index * CHANNEL_SIZE),
	          CHANNEL_SIZE);
	free(thread->spare);
	free(thread->kept);
	free(thread->text);
	free(thread);
}

bool reader_drain(struct reader *reader)
{
	/* Whatever led to an event below this limit was published before it, and so is found in this round too. */
	uint64_t limit = __atomic_load_n(&reader->board->sequence, __ATOMIC_ACQUIRE);
	bool found = false;

	find_new_channels(reader);
	for (struct traced_thread *thread = reader->threads; thread; thread = thread->next)
		thread->read_limit = __atomic_load_n(&thread->channel->head, __ATOMIC_ACQUIRE);
	while (take_oldest(reader, limit))
		found = true;
	output_flush_lines();
	for (struct traced_thread **link = &reader->threads, *thread; (thread = *link);) {
		if (thread->has_ended) {
			*link = thread->next;
			forget(reader, thread);
		} else {
			make_room(thread);
			link = &thread->next;
		}
	}
	return found;
}

void reader_sweep(struct reader *reader, bool all)
{
	bool found = false;

	for (struct traced_thread *thread = reader->threads; thread && reader->board->trusts_proc;
	     thread = thread->next) {
		if (thread->pid > 0 && (all || thread->last_status != STATUS_UNKNOWN))
			thread->is_gone = kill(thread->pid, 0) < 0 && errno == ESRCH;
		found |= thread->is_gone;
	}
	if (!found)
		return;
	reader_drain(reader);
	for (struct traced_thread *thread = reader->threads; thread; thread = thread->next)
		if (thread->is_gone)
			traced_thread_end(reader, thread, thread->last_status);
}
