#include "sandboxd/addons/trace/channel.h"

#include "base/raw.h"
#include "sandboxd/runtime/descriptors/kept.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/output/message.h"
#include "sandboxd/runtime/threads/thread.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define READER_CHECK_NANOSECONDS 100000000

FROZEN struct board *trace_board;

/* Maps over addresses that the runtime has allocated, so that the mapping lies in the zone. */
static void *map_shared(void *address, uint64_t index)
{
	if (!address || raw_failed(RAW(mmap, address, CHANNEL_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
	                               descriptor(DESCRIPTOR_RINGS), index * CHANNEL_SIZE)))
		return NULL;
	return address;
}

static const char *read_number(const char *digits, int32_t *number)
{
	for (*number = 0; *digits >= '0' && *digits <= '9'; digits++)
		*number = *number * 10 + (*digits - '0');
	return digits;
}

/* The link is "PID/task/TID", in the namespace of the /proc that was opened at launch. */
static void identify(const struct board *board, int32_t *pid, int32_t *tid)
{
	char link[64] = "";

	if (board->trusts_proc && RAW(readlinkat, descriptor(DESCRIPTOR_PROC), "thread-self", link, 32) > 0) {
		read_number(read_number(link, pid) + strlen("/task/"), tid);
	} else {
		*pid = (int32_t)RAW(getpid);
		*tid = (int32_t)RAW(gettid);
	}
}

static struct channel *claim_channel(void)
{
	uint64_t index = __atomic_add_fetch(&trace_board->channel_count, 1, __ATOMIC_RELAXED);
	struct channel *channel = NULL;

	if (index <= trace_board->channel_limit)
		channel = map_shared(ADDON_CACHE(trace, 0, CHANNEL_SIZE), index);
	if (!channel) {
		__atomic_add_fetch(&trace_board->lost_threads, 1, __ATOMIC_RELAXED);
		return NULL;
	}
	identify(trace_board, &channel->pid, &channel->tid);
	channel->is_nested = channel->pid != RAW(getpid);
	channel->rung_at = 1;
	return *thread_channel() = channel;
}

static bool has_reader(const struct board *board)
{
	return !(__atomic_load_n(&board->reader, __ATOMIC_RELAXED) & FUTEX_OWNER_DIED);
}

void channel_start(void)
{
	int32_t pid, tid;

	if (descriptor(DESCRIPTOR_RINGS) < 0)
		return;

	struct board *board = map_shared(memory_map(CHANNEL_SIZE), 0);

	if (!board)
		sandbox_fail("cannot map the trace", -ENOMEM);
	identify(board, &pid, &tid);
	if (has_reader(board) && (board->follows || pid == board->first_pid)) {
		trace_board = board;
		claim_channel();
	}
}

static void wake_reader(void)
{
	__atomic_add_fetch(&trace_board->doorbell, 1, __ATOMIC_SEQ_CST);
	RAW(futex, &trace_board->doorbell, FUTEX_WAKE, 1);
}

/* Waits until no more than `backlog` bytes are unread. False if the reader has gone. */
static bool wait_for_reader(struct channel *channel, uint32_t backlog)
{
	while (has_reader(trace_board)) {
		uint32_t tail = __atomic_load_n(&channel->tail, __ATOMIC_ACQUIRE);

		if (channel->head - tail <= backlog)
			return true;
		/*
		 * No wake-up is lost: the reader either sees this flag, or has moved the tail before the kernel
		 * compares it.
		 */
		__atomic_store_n(&channel->is_waiting, true, __ATOMIC_SEQ_CST);
		wake_reader();
		RAW(futex, &channel->tail, FUTEX_WAIT, tail, &(struct timespec){.tv_nsec = READER_CHECK_NANOSECONDS});
	}
	return false;
}

void channel_catch_up(void)
{
	if (*thread_channel())
		wait_for_reader(*thread_channel(), 0);
}

bool channel_open(void)
{
	return trace_board && has_reader(trace_board) &&
	       (*thread_channel() || (trace_board->follows && claim_channel()));
}

struct event *event_begin(enum event_kind kind, int64_t value)
{
	if (!channel_open() || !wait_for_reader(*thread_channel(), RING_SIZE - EVENT_LIMIT))
		return NULL;

	struct channel *channel = *thread_channel();
	struct event *event = (struct event *)(channel->ring + channel->head % RING_SIZE);

	*event = (struct event){.size = sizeof *event, .kind = kind, .value = value};
	return event;
}

char *event_room(struct event *event, size_t length)
{
	struct piece *piece = (struct piece *)((char *)event + event->size);

	return event->size + piece_size(length) <= EVENT_LIMIT ? piece->bytes : NULL;
}

void event_keep(struct event *event, uint64_t address, size_t length)
{
	*(struct piece *)((char *)event + event->size) = (struct piece){address, length};
	event->size += piece_size(length);
}

void event_add(struct event *event, uint64_t address, const void *bytes, size_t length)
{
	char *room = event_room(event, length);

	if (room) {
		memcpy(room, bytes, length);
		event_keep(event, address, length);
	}
}

void event_publish(struct event *event)
{
	struct channel *channel = *thread_channel();
	uint32_t tail = __atomic_load_n(&channel->tail, __ATOMIC_RELAXED);

	if (trace_board->wants_times) {
		struct timespec now = {0};

		RAW(clock_gettime, CLOCK_MONOTONIC, &now);
		event->nanoseconds = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
	}
	event->sequence = __atomic_fetch_add(&trace_board->sequence, 1, __ATOMIC_ACQ_REL);
	__atomic_store_n(&channel->head, channel->head + event->size, __ATOMIC_RELEASE);
	/* Until the ring is half full the reader polls at its own pace, and tracing makes no system call. */
	if (channel->head - tail > RING_SIZE / 2 && channel->rung_at != tail) {
		channel->rung_at = tail;
		wake_reader();
	}
}
