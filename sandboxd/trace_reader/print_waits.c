/* The printers of what calls wait for: file descriptors and children. */
#include "sandboxd/trace_reader/printers.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/wait.h>

static const struct name poll_flags[] = {
        NAME(POLLIN),     NAME(POLLPRI),    NAME(POLLOUT),    NAME(POLLERR),    NAME(POLLHUP),   NAME(POLLNVAL),
        NAME(POLLRDNORM), NAME(POLLRDBAND), NAME(POLLWRNORM), NAME(POLLWRBAND), NAME(POLLRDHUP), {0},
};

static const struct name epoll_flags[] = {
        NAME(EPOLLIN),
        NAME(EPOLLPRI),
        NAME(EPOLLOUT),
        NAME(EPOLLERR),
        NAME(EPOLLHUP),
        NAME(EPOLLRDHUP),
        NAME(EPOLLWAKEUP),
        NAME(EPOLLEXCLUSIVE),
        NAME(EPOLLONESHOT),
        NAME(EPOLLET),
        {0},
};

static void print_watches(struct text *text, const struct pollfd *watches, size_t shown, size_t count, bool is_result)
{
	const char *separator = "";

	text_char(text, '[');
	for (const struct pollfd *watch = watches; watch < watches + shown; watch++) {
		if (is_result && !watch->revents)
			continue;
		text_format(text, "%s{fd=%d, %sevents=", separator, watch->fd, is_result ? "r" : "");
		print_named_flags(text, poll_flags, (uint16_t)(is_result ? watch->revents : watch->events));
		text_char(text, '}');
		separator = ", ";
	}
	if (count > shown)
		text_format(text, "%s...", separator);
	text_char(text, ']');
}

static void print_poll(const struct pointee *pointee)
{
	print_watches(pointee->text, pointee->bytes, pointee->length / sizeof(struct pollfd),
	              (uint32_t)count_argument(pointee), false);
}

void print_poll_result(struct text *text, const struct traced_call *call)
{
	const struct piece *piece = event_piece(call->result, call->arguments[0]);

	if (call->result->value == 0) {
		text_string(text, " (Timeout)");
	} else if (piece) {
		text_string(text, " (");
		print_watches(text, (const struct pollfd *)piece->bytes, piece->length / sizeof(struct pollfd),
		              (uint32_t)call->arguments[1], true);
		text_char(text, ')');
	}
}

static void print_descriptors(const struct pointee *pointee)
{
	const uint8_t *bits = pointee->bytes;
	const char *separator = "";

	text_char(pointee->text, '[');
	for (size_t fd = 0; fd < smaller((uint32_t)count_argument(pointee), 8 * pointee->length); fd++) {
		if (bits[fd / 8] >> fd % 8 & 1) {
			text_format(pointee->text, "%s%zu", separator, fd);
			separator = " ";
		}
	}
	text_char(pointee->text, ']');
}

static void print_interest(struct text *text, const struct epoll_event *event)
{
	text_string(text, "{events=");
	print_named_flags(text, epoll_flags, event->events);
	text_format(text, ", data={u32=%u, u64=%lu}}", event->data.u32, event->data.u64);
}

static void print_epoll_events(const struct pointee *pointee)
{
	const struct epoll_event *events = pointee->bytes;
	size_t shown = pointee->length / sizeof *events;

	if (pointee->buffer->count == COUNT_ONE) {
		print_interest(pointee->text, events);
		return;
	}
	text_char(pointee->text, '[');
	for (size_t i = 0; i < shown; i++) {
		text_string(pointee->text, i ? ", " : "");
		print_interest(pointee->text, &events[i]);
	}
	text_string(pointee->text, (uint64_t)pointee->event->value > shown ? ", ...]" : "]");
}

static void print_status(const struct pointee *pointee)
{
	int status = *(const int *)pointee->bytes;

	if (pointee->event->value == 0) {
		print_pointer(pointee->text, pointee->call->arguments[pointee->index]);
	} else if (WIFEXITED(status)) {
		text_format(pointee->text, "[{WIFEXITED(s) && WEXITSTATUS(s) == %d}]", WEXITSTATUS(status));
	} else if (WIFCONTINUED(status)) {
		text_string(pointee->text, "[{WIFCONTINUED(s)}]");
	} else if (WIFSTOPPED(status)) {
		text_string(pointee->text, "[{WIFSTOPPED(s) && WSTOPSIG(s) == ");
		print_signal(pointee->text, WSTOPSIG(status));
		text_string(pointee->text, "}]");
	} else {
		text_string(pointee->text, "[{WIFSIGNALED(s) && WTERMSIG(s) == ");
		print_signal(pointee->text, WTERMSIG(status));
		text_string(pointee->text, WCOREDUMP(status) ? " && WCOREDUMP(s)}]" : "}]");
	}
}

const struct printer printer_poll = PRINTER_OF_ARRAY(struct pollfd, print_poll);
const struct printer printer_descriptors = {print_descriptors, SPAN_ITEMS, 1, sizeof(fd_set), true};
const struct printer printer_epoll_event = PRINTER_OF_ARRAY(struct epoll_event, print_epoll_events);
const struct printer printer_status = PRINTER_OF(int, print_status);
