#include "sandboxd/runtime/report/output.h"

#include "base/raw.h"
#include "policy/tables/families.h"
#include "sandboxd/runtime/descriptors.h"
#include "sandboxd/runtime/report/report.h"
#include "sandboxd/runtime/sandbox.h"
#include "sandboxd/runtime/signals/signals.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define BRIEF_SECONDS 2
#define LINGER_MILLISECONDS 100
#define SYSLOG_WARNING "<12>" /* user.warning */
#define SYSLOG_LIMIT 8192

/* Waiting is done here, where a signal can still end the process, rather than in the write. */
static bool wait_for_room(int fd, enum patience patience)
{
	struct pollfd wanted = {.fd = fd, .events = POLLOUT};
	struct timespec limit = {.tv_sec = BRIEF_SECONDS};
	long result;
	do
		result = RAW(ppoll, &wanted, 1, patience == WAIT_BRIEFLY ? &limit : NULL);
	while (result == -EINTR);
	return result != 0;
}

/* Takes back the signal that comes with EPIPE and EFBIG, unless the program already had one coming. */
static long write_without_signal(int fd, const char *bytes, size_t length)
{
	uint64_t mask = signals_pause(), pending = 0;
	RAW(rt_sigpending, &pending, sizeof pending);
	long result = RAW(write, fd, bytes, length);
	uint64_t raised = result == -EFBIG ? SIGNAL_BIT(SIGXFSZ) : 0;
	/* A pipe that breaks part of the way raises the signal, yet returns the count. */
	if (result == -EPIPE || (result > 0 && (size_t)result < length))
		raised = SIGNAL_BIT(SIGPIPE);
	if (raised & ~pending)
		RAW(rt_sigtimedwait, &raised, NULL, &(struct timespec){0}, sizeof raised);
	signals_resume(mask);
	return result;
}

/* 0 or a negative errno; *done says how far it came. */
static int write_whole(int fd, const struct text *text, enum patience patience, size_t *done)
{
	for (*done = 0; *done < text->length;) {
		if (!wait_for_room(fd, patience))
			return -EAGAIN;
		long result = write_without_signal(fd, text->bytes + *done, text->length - *done);
		if (result > 0)
			*done += (size_t)result;
		else if (result != -EINTR && (result != -EAGAIN || patience == WAIT_BRIEFLY))
			return result ? (int)result : -EIO;
	}
	return 0;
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

bool output_message(const struct text *text, enum patience patience)
{
	struct iovec parts[] = {
	        {(void *)SYSLOG_WARNING, sizeof SYSLOG_WARNING - 1},
	        {text->bytes, smaller(text->length, SYSLOG_LIMIT)},
	};
	size_t done;

	if (stderr_is_unchanged() && write_whole(STDERR_FILENO, text, patience, &done) == 0)
		return true;
	send_to(sandbox.settings->syslog_socket, parts, COUNT(parts));
	return false;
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

bool output_journal(const struct text *text)
{
	/* Atomic. A journal that has stopped reading is waited for once, not for each record. */
	static bool is_stuck;
	unsigned patience = __atomic_load_n(&is_stuck, __ATOMIC_RELAXED) ? 0 : BRIEF_SECONDS * 1000;
	long result;

	for (unsigned waited = 0; (result = send_to_journal(text)) == -EAGAIN && waited < patience; waited++)
		sleep_for(1);
	__atomic_store_n(&is_stuck, result == -EAGAIN, __ATOMIC_RELAXED);
	return result >= 0;
}

void output_linger(void)
{
	sleep_for(LINGER_MILLISECONDS);
}

void output_record(const struct text *text, enum patience patience)
{
	/* Both atomic, and so whole words: RISC-V has no atomic bytes. A record that was cut off is ended before the
	 * next one, which then stays readable. */
	static uint32_t is_torn, has_complained;
	char newline[] = "\n";
	size_t done;

	if (__atomic_exchange_n(&is_torn, false, __ATOMIC_RELAXED) &&
	    write_whole(descriptor(DESCRIPTOR_LOG), &(struct text){.bytes = newline, .length = 1}, patience, &done) < 0)
		__atomic_store_n(&is_torn, true, __ATOMIC_RELAXED);

	int error = write_whole(descriptor(DESCRIPTOR_LOG), text, patience, &done);
	if (!error)
		return;
	if (done)
		__atomic_store_n(&is_torn, true, __ATOMIC_RELAXED);
	if (!__atomic_exchange_n(&has_complained, true, __ATOMIC_RELAXED)) {
		const char *name = family_name(FAMILY_ERRNO, -error);
		report_message("cannot write the log (%s); records of process %ld are being lost",
		               name ? name : "unknown error", RAW(getpid));
	}
}
