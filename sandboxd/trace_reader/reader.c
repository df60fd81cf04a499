#include "sandboxd/trace_reader/reader.h"

#include "base/raw.h"
#include "sandboxd/launch/launch.h"
#include "sandboxd/trace_reader/output.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define FILE_SIZE (1UL << 60)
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
	struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};

	getrlimit(RLIMIT_FSIZE, &limit);

	uint64_t size = smaller(limit.rlim_max, FILE_SIZE);

	errno = EFBIG;
	if (size < 2UL * CHANNEL_SIZE)
		launch_fail("RLIMIT_FSIZE leaves no room for the trace's buffers");
	reader->fd = memfd_create("detox-trace", 0);
	/* The soft limit is meant for the program's files, and counts only while the size is set. */
	if (reader->fd < 0 || setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) < 0 ||
	    ftruncate(reader->fd, (off_t)size) < 0 || setrlimit(RLIMIT_FSIZE, &limit) < 0)
		launch_fail("cannot make the trace's buffers");
	reader->board = map_part(reader->fd, 0);
	reader->board->channel_limit = size / CHANNEL_SIZE - 1;
}

static void find_new_channels(struct reader *reader)
{
	uint64_t count = __atomic_load_n(&reader->board->channel_count, __ATOMIC_ACQUIRE);

	while (reader->channels_seen < smaller(count, reader->board->channel_limit)) {
		struct traced_thread *task = calloc(1, sizeof *task);

		if (!task || !(task->spare = malloc(EVENT_LIMIT)) || !(task->kept = malloc(EVENT_LIMIT)))
			launch_fail("cannot follow a new thread");
		task->index = ++reader->channels_seen;
		task->channel = map_part(reader->fd, task->index);
		task->last_status = STATUS_UNKNOWN;
		task->next = reader->tasks;
		reader->tasks = task;
	}
}

static const struct event *next_event(const struct traced_thread *task)
{
	return (const struct event *)(task->channel->ring + task->read_to % RING_SIZE);
}

static uint64_t next_sequence(const struct traced_thread *task)
{
	return task->read_to == task->read_limit || task->has_ended ? NO_EVENT : next_event(task)->sequence;
}

/* The copy is what is checked and used. */
static void take_event(struct reader *reader, struct traced_thread *task)
{
	uint32_t size = __atomic_load_n(&next_event(task)->size, __ATOMIC_RELAXED);

	if (size < sizeof(struct event) || size % 8 || size > smaller(EVENT_LIMIT, task->read_limit - task->read_to)) {
		reader->is_damaged = true;
		task->read_to = task->read_limit & ~7U;
		task->read_limit = task->read_to;
		return;
	}
	memcpy(task->spare, next_event(task), size);
	task->spare->size = size;
	task->read_to += size;
	task_take(reader, task);
}

/* Takes one thread's events for as long as they are the oldest. False if none is older than `limit`. */
static bool take_oldest(struct reader *reader, uint64_t limit)
{
	struct traced_thread *oldest = NULL;
	uint64_t first = limit, second = limit;

	for (struct traced_thread *task = reader->tasks; task; task = task->next) {
		uint64_t sequence = next_sequence(task);

		second = smaller(second, larger(first, sequence));
		if (sequence < first) {
			first = sequence;
			oldest = task;
		}
	}
	if (!oldest)
		return false;
	do
		take_event(reader, oldest);
	while (next_sequence(oldest) < second);
	return true;
}

static void make_room(const struct traced_thread *task)
{
	struct channel *channel = task->channel;

	if (channel->tail == task->read_to)
		return;
	__atomic_store_n(&channel->tail, task->read_to, __ATOMIC_SEQ_CST);
	if (__atomic_exchange_n(&channel->is_waiting, false, __ATOMIC_SEQ_CST))
		RAW(futex, &channel->tail, FUTEX_WAKE, 1);
}

static void forget(const struct reader *reader, struct traced_thread *task)
{
	munmap(task->channel, CHANNEL_SIZE);
	fallocate(reader->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)(task->index * CHANNEL_SIZE),
	          CHANNEL_SIZE);
	free(task->spare);
	free(task->kept);
	free(task->text);
	free(task);
}

bool reader_drain(struct reader *reader)
{
	/* Whatever led to an event below this limit was published before it, and so is found in this round too. */
	uint64_t limit = __atomic_load_n(&reader->board->sequence, __ATOMIC_ACQUIRE);
	bool found = false;

	find_new_channels(reader);
	for (struct traced_thread *task = reader->tasks; task; task = task->next)
		task->read_limit = __atomic_load_n(&task->channel->head, __ATOMIC_ACQUIRE);
	while (take_oldest(reader, limit))
		found = true;
	output_flush_lines();
	for (struct traced_thread **link = &reader->tasks, *task; (task = *link);) {
		if (task->has_ended) {
			*link = task->next;
			forget(reader, task);
		} else {
			make_room(task);
			link = &task->next;
		}
	}
	return found;
}

void reader_sweep(struct reader *reader, bool all)
{
	bool found = false;

	for (struct traced_thread *task = reader->tasks; task && reader->board->trusts_proc; task = task->next) {
		if (task->pid > 0 && (all || task->last_status != STATUS_UNKNOWN))
			task->is_gone = kill(task->pid, 0) < 0 && errno == ESRCH;
		found |= task->is_gone;
	}
	if (!found)
		return;
	reader_drain(reader);
	for (struct traced_thread *task = reader->tasks; task; task = task->next)
		if (task->is_gone)
			task_end(reader, task, task->last_status);
}
