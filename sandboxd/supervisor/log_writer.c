#include "sandboxd/supervisor/log_writer.h"

#include "base/raw.h"
#include "policy/core/paths/naming.h"
#include "sandboxd/records/destinations.h"
#include "sandboxd/supervisor/state.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

/* Threads that may queue while the reader is waited for. The others must stay free to make calls. */
#define QUEUE_LIMIT 64

/* The lock keeps a record that goes out in several writes in one piece. It guards the two flags after it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_stalled; /* the last write found no room, so the next does not wait for any */
static bool is_torn;    /* a line was cut off, and must be ended before the next one */
static _Atomic unsigned queued, waits_for_reader;

static long milliseconds_until(const struct timespec *deadline)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (deadline->tv_sec - now.tv_sec) * 1000 + (deadline->tv_nsec - now.tv_nsec) / 1000000;
}

/* False once the time is up. With no descriptor to watch, it waits for a moment. */
static bool wait_for_room(int fd, const struct timespec *deadline)
{
	long left = is_stalled ? 0 : milliseconds_until(deadline);

	if (left <= 0)
		return false;
	waits_for_reader = true;
	poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, fd < 0 ? 1 : (int)left);
	waits_for_reader = false;
	return true;
}

static int write_whole(int log, const char *bytes, size_t length, const struct timespec *deadline)
{
	while (length) {
		long result = RAW(write, log, bytes, length);

		if (result > 0) {
			is_torn = bytes[result - 1] != '\n';
			bytes += result;
			length -= (size_t)result;
		} else if (result != -EINTR && !(result == -EAGAIN && wait_for_room(log, deadline))) {
			return result ? (int)result : -EIO;
		}
	}
	return 0;
}

/*
 * The file that has the log's name now, which is made if there is none; or else the old one, or -1 if that is gone.
 * Others may write to the directory, so a link is never taken.
 */
static int follow_rotation(int first)
{
	static int reopened = -1;
	const struct supervision *given = &supervisor.given;
	int log = reopened < 0 ? first : reopened;
	struct stat old, named;

	if (given->log_directory < 0 || fstat(log, &old) < 0 ||
	    (fstatat(given->log_directory, given->log_name, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
	     (same_file(&old, &named) || !S_ISREG(named.st_mode))))
		return log;

	int fd = openat(given->log_directory, given->log_name,
	                O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY, 0600);

	if (fstat(fd, &named) < 0 || !S_ISREG(named.st_mode) || named.st_nlink != 1) {
		raw_close(&fd);
		return old.st_nlink ? log : -1;
	}
	close(log);
	is_torn = false;
	return reopened = fd;
}

static int write_line(int first, const struct text *text, const struct timespec *deadline)
{
	int log = follow_rotation(first);
	int error = log < 0 ? -EACCES : is_torn ? write_whole(log, "\n", 1, deadline) : 0;

	return error ? error : write_whole(log, text->bytes, text->length, deadline);
}

static int send_to(const char name[SOCKET_NAME_SIZE], struct iovec *parts, size_t count)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	struct msghdr message = {
	        .msg_name = &address, .msg_namelen = sizeof address, .msg_iov = parts, .msg_iovlen = count};
	CLEANUP(raw_close) int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	memcpy(address.sun_path, name, sizeof address.sun_path);
	return fd < 0 || sendmsg(fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -errno : 0;
}

static int send_entry(const struct settings *settings, int log, const struct text *text,
                      const struct timespec *deadline)
{
	struct iovec whole = {text->bytes, text->length};
	struct msghdr message = {.msg_iov = &whole, .msg_iovlen = 1};
	int error;

	do {
		error = sendmsg(log, &message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -errno : 0;
		/* A journal that has been started again has another socket. */
		if (error && error != -EAGAIN)
			error = send_to(settings->journal_socket, &whole, 1);
	} while (error == -EAGAIN && wait_for_room(-1, deadline));
	return error;
}

int write_to_log(const struct settings *settings, int log, const struct text *text)
{
	struct timespec deadline;

	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += READER_WAIT_SECONDS;

	bool has_turn = (++queued <= QUEUE_LIMIT || !waits_for_reader) &&
	                pthread_mutex_clocklock(&lock, CLOCK_MONOTONIC, &deadline) == 0;

	queued--;
	if (!has_turn)
		return -EAGAIN;

	int error = settings->log == LOG_TO_JOURNAL ? send_entry(settings, log, text, &deadline)
	                                            : write_line(log, text, &deadline);

	is_stalled = error == -EAGAIN;
	pthread_mutex_unlock(&lock);
	return error;
}

int write_to_syslog(const struct settings *settings, const struct text *text)
{
	struct iovec parts[] = {
	        {(void *)SYSLOG_WARNING, sizeof SYSLOG_WARNING - 1},
	        {text->bytes, smaller(text->length, SYSLOG_LIMIT)},
	};

	return send_to(settings->syslog_socket, parts, COUNT(parts));
}
