#include "sandboxd/runtime/channel/channel.h"

#include "base/raw.h"
#include "sandboxd/runtime/cpu/cpu.h"
#include "sandboxd/runtime/descriptors/kept.h"
#include "sandboxd/runtime/descriptors/nofile_limit.h"
#include "sandboxd/runtime/descriptors/temporary.h"
#include "sandboxd/runtime/threads/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>

#define SHORT_WAIT_NANOSECONDS 5000000

/* The temporary descriptors of one request. The reply's end comes last, so it never takes the lowest number. */
struct loans {
	int directory, root;
	int ends[2];
};

struct packet_header *channel_begin(struct packet *packet, enum request_kind kind)
{
	void *memory = thread_cache(THREAD_CACHE_PACKET, PACKET_SIZE);

	return memory ? packet_start(packet, memory, PACKET_SIZE, kind) : NULL;
}

static void close_lent(const struct loans *loans)
{
	raw_close(&loans->directory);
	raw_close(&loans->root);
	raw_close(&loans->ends[0]);
}

static int open_directory(int *fd, const char *name)
{
	*fd = (int)RAW(openat, AT_FDCWD, name, O_PATH | O_CLOEXEC);
	return *fd < 0 ? *fd : 0;
}

static int open_loans(struct loans *loans, unsigned options)
{
	int error = 0;

	*loans = (struct loans){-1, -1, {-1, -1}};
	if (options & CHANNEL_LENDS_DIRECTORY)
		error = open_directory(&loans->directory, ".");
	if (!error && thread_self()->descriptors->has_moved)
		error = open_directory(&loans->root, "/");
	if (!error)
		error = (int)RAW(socketpair, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, loans->ends);
	if (error)
		close_lent(loans);
	return error;
}

static int take_loans(struct loans *loans, unsigned options)
{
	temporaries_begin();

	int error = open_loans(loans, options);

	/* An open in a full table fails before it has any effect. */
	if (error != -EMFILE || options & CHANNEL_IS_OPTIONAL ||
	    (options & CHANNEL_OPENS && RAW(openat, -1, "x", O_PATH) == -EMFILE))
		return error;
	limit_make_room(true);
	error = open_loans(loans, options);
	limit_make_room(false);
	return error;
}

int channel_tell(struct packet *packet)
{
	int token = descriptor(DESCRIPTOR_TOKEN), error;

	if (token < 0)
		return -EPIPE;
	packet_header(packet)->thread = (int32_t)RAW(gettid);
	packet_lend(packet, LENT_TOKEN, token);
	if (packet->is_full)
		return -EMSGSIZE;
	do
		error = packet_send(packet, descriptor(DESCRIPTOR_CHANNEL), 0);
	while (error == -EINTR);
	return error == -ECONNRESET || error == -ENOTCONN || error == -ECONNREFUSED ? -EPIPE : error;
}

/* Asks for no event, so that only the hang-up ends the wait. Positive for that, 0 after the time, or an error. */
static long wait_for_hang_up(int fd, struct timespec limit, bool heeds_signals)
{
	struct pollfd reply = {.fd = fd};
	const uint64_t arguments[CALL_ARGUMENTS] = {(uintptr_t)&reply, 1, (uintptr_t)&limit};
	long result = heeds_signals ? gate_substitute(__NR_ppoll, arguments) : RAW(ppoll, &reply, 1, &limit);

	/* ppoll fails under an RLIMIT_NOFILE of 0, and the reply must then be waited for by reading it. */
	return result == -EINVAL ? 1 : result;
}

/* The program believes the number free, and may soon want it. */
static void move_aside(int *fd)
{
	uint32_t first = thread_self()->descriptors->first;
	int aside = (int)RAW(fcntl, *fd, F_DUPFD_CLOEXEC, first - first / 4);

	if (aside < 0)
		return;
	raw_close(fd);
	*fd = aside;
}

/*
 * Like any call that blocks, this lets other threads change the descriptor table meanwhile. One of them may close `fd`,
 * which does not end a ppoll, so the wait is repeated every second.
 */
static void wait_long(int *fd)
{
	struct call waiting = {.pin = fd};
	bool heeds_signals = true;

	move_aside(fd);
	thread_self()->uses_descriptor = false;
	for (long result = 0; result <= 0 && *fd >= 0;) {
		temporaries_before_blocking(&waiting);
		result = wait_for_hang_up(*fd, (struct timespec){.tv_sec = 1}, heeds_signals);
		temporaries_after_blocking(&waiting);
		if (result < 0 && heeds_signals && *fd >= 0)
			RAW(shutdown, *fd, SHUT_WR);
		heeds_signals &= result >= 0;
	}
}

/* Most replies come at once, and a signal waits for them as it would for the kernel. */
static void wait_for_reply(int *fd, unsigned options)
{
	long result;

	do
		result = wait_for_hang_up(*fd, (struct timespec){.tv_nsec = SHORT_WAIT_NANOSECONDS}, false);
	while (result < 0 || (!result && !(options & CHANNEL_MAY_BLOCK)));
	if (!result)
		wait_long(fd);
}

static int receive_reply(struct packet *packet, int fd, unsigned options)
{
	int flags = options & CHANNEL_CLOSE_ON_EXEC ? MSG_CMSG_CLOEXEC : 0, error;

	do
		error = packet_receive(packet, packet->bytes.base, packet->bytes.size, fd, flags, NULL);
	while (error == -EINTR);
	if (error)
		packet_close(packet, -1);
	return error;
}

static int ask(struct packet *packet, unsigned options)
{
	struct loans loans;
	int error = take_loans(&loans, options);

	if (error)
		return error;
	packet_lend(packet, LENT_REPLY, loans.ends[0]);
	if (loans.directory >= 0)
		packet_lend(packet, AT_FDCWD, loans.directory);
	if (loans.root >= 0)
		packet_lend(packet, LENT_ROOT, loans.root);
	error = channel_tell(packet);
	close_lent(&loans);
	if (!error)
		wait_for_reply(&loans.ends[1], options);
	if (!error)
		error = loans.ends[1] < 0 ? -EINTR : receive_reply(packet, loans.ends[1], options);
	raw_close(&loans.ends[1]);
	return error;
}

int channel_ask(struct packet *packet, unsigned options)
{
	temporary_sockets_begin();

	int error = ask(packet, options);

	temporary_sockets_end();
	return error;
}

long channel_result(const struct packet *reply)
{
	if (reply->descriptor_count)
		return reply->descriptors[0];
	return packet_header(reply)->kind == REPLY_RESULT ? packet_header(reply)->result : -EACCES;
}
