#include "sandboxd/runtime/output/streams.h"

#include "base/raw.h"
#include "sandboxd/records/destinations.h"
#include "sandboxd/runtime/descriptors/kept.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/threads/signal_state.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define LINGER_MILLISECONDS 100
#define WORD_BITS 64
#define DESCRIPTOR_LIMIT 8192 /* above any that the runtime keeps */

/* A file that reports are written to. The flags are atomic, and so whole words: RISC-V has no atomic bytes. */
struct stream {
	enum descriptor kept; /* or DESCRIPTOR_COUNT for the program's descriptor 2 */
	uint32_t is_stalled;  /* the last write found no room, so the next does not wait for any */
	uint32_t is_torn;     /* a text was cut off, and its line must be ended before the next one */
};

static struct stream standard_error = {.kept = DESCRIPTOR_COUNT}, log_stream = {.kept = DESCRIPTOR_LOG},
                     stats_stream = {.kept = DESCRIPTOR_STATS};

static int descriptor_of(const struct stream *stream)
{
	return stream == &standard_error ? STDERR_FILENO : descriptor(stream->kept);
}

static bool may_wait(const struct stream *stream, enum patience patience)
{
	return patience == WAIT_BRIEFLY && !__atomic_load_n(&stream->is_stalled, __ATOMIC_RELAXED);
}

/*
 * The wait is here, where a signal can still end the process, rather than in the write. The kernel takes the time that
 * passed off `left`. ppoll would not do, since it fails under an RLIMIT_NOFILE of 0.
 */
static bool wait_for_room(int fd, struct timespec *left)
{
	uint64_t set[DESCRIPTOR_LIMIT / WORD_BITS];
	long result;

	if ((unsigned)fd >= DESCRIPTOR_LIMIT)
		return false;
	do {
		memset(set, 0, sizeof set);
		set[fd / WORD_BITS] = 1UL << fd % WORD_BITS;
		result = RAW(pselect6, fd + 1, NULL, set, NULL, left);
	} while (result == -EINTR);
	return result != 0;
}

/* The launcher made the log non-blocking. stderr cannot be made so, since the program shares its flags. */
static long write_without_blocking(const struct stream *stream, int fd, const char *bytes, size_t length)
{
	if (stream == &log_stream || !sandbox.settings->stderr_can_stall)
		return RAW(write, fd, bytes, length);
	if (stream == &standard_error) {
		struct iovec whole = {(void *)bytes, length};
		long result = RAW(pwritev2, fd, &whole, 1, -1, 0, RWF_NOWAIT);

		if (result >= 0 || result == -EAGAIN || result == -EPIPE)
			return result;
	}
	/* Terminals, named pipes and older kernels lack RWF_NOWAIT. A writable pipe takes PIPE_BUF bytes at once. */
	if (!wait_for_room(fd, &(struct timespec){0}))
		return -EAGAIN;
	return RAW(write, fd, bytes, smaller(length, PIPE_BUF));
}

/* Consumes the SIGPIPE or SIGXFSZ that a failed write raises, unless the program already had one pending. */
static long write_without_signal(const struct stream *stream, int fd, const char *bytes, size_t length)
{
	uint64_t mask = signals_pause(), pending = 0;
	RAW(rt_sigpending, &pending, sizeof pending);
	long result = write_without_blocking(stream, fd, bytes, length);
	uint64_t raised = result == -EFBIG ? SIGNAL_BIT(SIGXFSZ) : 0;
	/* A pipe that breaks part of the way raises the signal, yet returns the count. */
	if (result == -EPIPE || (result > 0 && (size_t)result < length))
		raised = SIGNAL_BIT(SIGPIPE);
	if (raised & ~pending)
		RAW(rt_sigtimedwait, &raised, NULL, &(struct timespec){0}, sizeof raised);
	signals_resume(mask);
	return result;
}

/* `left` is the time that it may wait in all, or NULL for no limit. */
static int write_whole(struct stream *stream, const char *bytes, size_t length, struct timespec *left)
{
	for (size_t done = 0; done < length;) {
		int fd = descriptor_of(stream);
		long result = write_without_signal(stream, fd, bytes + done, length - done);
		bool has_time = !left || left->tv_sec || left->tv_nsec;

		if (result > 0) {
			done += (size_t)result;
		} else if (result != -EINTR && !(result == -EAGAIN && has_time && wait_for_room(fd, left))) {
			if (done)
				__atomic_store_n(&stream->is_torn, true, __ATOMIC_RELAXED);
			return result ? (int)result : -EIO;
		}
	}
	return 0;
}

static int write_text(struct stream *stream, const struct text *text, enum patience patience)
{
	struct timespec limit = {.tv_sec = may_wait(stream, patience) ? READER_WAIT_SECONDS : 0};
	struct timespec *left = stream == &log_stream && sandbox.settings->learns ? NULL : &limit;
	int error = 0;

	if (__atomic_exchange_n(&stream->is_torn, false, __ATOMIC_RELAXED))
		error = write_whole(stream, "\n", 1, left);
	if (error)
		__atomic_store_n(&stream->is_torn, true, __ATOMIC_RELAXED);
	else
		error = write_whole(stream, text->bytes, text->length, left);
	__atomic_store_n(&stream->is_stalled, error == -EAGAIN, __ATOMIC_RELAXED);
	return error;
}

static bool stderr_is_unchanged(void)
{
	struct stat status;
	return RAW(fstat, STDERR_FILENO, &status) == 0 && status.st_dev == sandbox.settings->stderr_device &&
	       status.st_ino == sandbox.settings->stderr_inode;
}

static void sleep_for(long milliseconds)
{
	RAW(ppoll, NULL, 0, &(struct timespec){.tv_nsec = milliseconds * 1000000});
}

/* `address` is NULL for a socket that is connected. */
static long send_parts(int fd, struct sockaddr_un *address, struct iovec *parts, size_t count)
{
	struct msghdr message = {.msg_name = address,
	                         .msg_namelen = address ? sizeof *address : 0,
	                         .msg_iov = parts,
	                         .msg_iovlen = count};

	return RAW(sendmsg, fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static long send_to(const char *name, struct iovec *parts, size_t count)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	CLEANUP(raw_close) int fd = (int)RAW(socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC);

	memcpy(address.sun_path, name, sizeof address.sun_path);
	return fd < 0 ? fd : send_parts(fd, &address, parts, count);
}

int output_stderr(const struct text *text, enum patience patience)
{
	return stderr_is_unchanged() ? write_text(&standard_error, text, patience) : -EBADF;
}

int output_syslog(const struct text *text)
{
	struct iovec parts[] = {
	        {(void *)SYSLOG_WARNING, sizeof SYSLOG_WARNING - 1},
	        {text->bytes, smaller(text->length, SYSLOG_LIMIT)},
	};
	long sent = send_to(sandbox.settings->syslog_socket, parts, COUNT(parts));

	return sent < 0 ? (int)sent : 0;
}

bool output_message_goes_to_journal(void)
{
	return sandbox.settings->stderr_is_journal || !stderr_is_unchanged();
}

static long send_to_journal(const struct text *text)
{
	struct iovec whole = {text->bytes, text->length};
	long result = send_parts(descriptor(DESCRIPTOR_LOG), NULL, &whole, 1);

	/* A journal that has been started again has another socket. */
	return result >= 0 || result == -EAGAIN ? result : send_to(sandbox.settings->journal_socket, &whole, 1);
}

int output_journal(const struct text *text, enum patience patience)
{
	unsigned limit = may_wait(&log_stream, patience) ? READER_WAIT_SECONDS * 1000 : 0;
	long result;

	for (unsigned waited = 0; (result = send_to_journal(text)) == -EAGAIN && waited < limit; waited++)
		sleep_for(1);
	__atomic_store_n(&log_stream.is_stalled, result == -EAGAIN, __ATOMIC_RELAXED);
	return result < 0 ? (int)result : 0;
}

void output_linger(void)
{
	sleep_for(LINGER_MILLISECONDS);
}

int output_record(const struct text *text, enum patience patience)
{
	return write_text(&log_stream, text, patience);
}

void output_stats(const struct text *text)
{
	write_text(&stats_stream, text, WAIT_BRIEFLY);
}
