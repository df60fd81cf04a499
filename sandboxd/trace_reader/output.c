#include "sandboxd/trace_reader/output.h"

#include "sandboxd/launch/launch.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BATCH_SIZE (64 << 10)
/* Twice the longest array: 32 buffers of 16 KiB, each byte shown as four. */
#define LINE_LIMIT (4 << 20)

static char *buffer;
static struct text pending;
static int destination, first_error;

void output_start(int fd)
{
	destination = fd;
	buffer = malloc(BATCH_SIZE + LINE_LIMIT);
	if (!buffer)
		launch_fail("cannot make room for the trace");
	pending = text_over(buffer, BATCH_SIZE + LINE_LIMIT);
}

static void flush(size_t length)
{
	for (size_t done = 0; done < length && !first_error;) {
		ssize_t written = write(destination, buffer + done, length - done);

		if (written >= 0)
			done += (size_t)written;
		else if (errno == EAGAIN) /* the program shares stderr's flags, and may have changed them */
			poll(&(struct pollfd){destination, POLLOUT, 0}, 1, -1);
		else if (errno != EINTR)
			first_error = errno;
	}
	pending.length -= length;
	memmove(buffer, buffer + length, pending.length);
}

void output_flush_lines(void)
{
	const char *end = memrchr(buffer, '\n', pending.length);

	if (end)
		flush((size_t)(end + 1 - buffer));
}

void output_flush(void)
{
	flush(pending.length);
}

struct text *output_text(void)
{
	if (pending.length > BATCH_SIZE)
		output_flush_lines();
	if (pending.length > BATCH_SIZE)
		output_flush();
	return &pending;
}

void output_bytes(const char *bytes, size_t length)
{
	for (size_t part; length; bytes += part, length -= part) {
		part = smaller(length, BATCH_SIZE);
		text_bytes(output_text(), bytes, part);
	}
}

int output_error(void)
{
	return first_error;
}
