/* What calls wait for: descriptors and children. */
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

static void print_poll(const struct view *view)
{
	print_watches(view->text, view->bytes, view->length / sizeof(struct pollfd), (uint32_t)view->call->arguments[1],
	              false);
}

void print_poll_result(struct text *text, const struct seen_call *call)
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

static void print_descriptors(const struct view *view)
{
	const uint8_t *bits = view->bytes;
	const char *separator = "";

	text_char(view->text, '[');
	for (size_t fd = 0; fd < smaller((uint32_t)view->call->arguments[0], 8 * view->length); fd++) {
		if (bits[fd / 8] >> fd % 8 & 1) {
			text_format(view->text, "%s%zu", separator, fd);
			separator = " ";
		}
	}
	text_char(view->text, ']');
}

static void print_interest(struct text *text, const struct epoll_event *event)
{
	text_string(text, "{events=");
	print_named_flags(text, epoll_flags, event->events);
	text_format(text, ", data={u32=%u, u64=%lu}}", event->data.u32, event->data.u64);
}

static void print_epoll_event(const struct view *view)
{
	print_interest(view->text, view->bytes);
}

static void print_epoll_events(const struct view *view)
{
	const struct epoll_event *events = view->bytes;
	size_t shown = view->length / sizeof *events;

	text_char(view->text, '[');
	for (size_t i = 0; i < shown; i++) {
		text_string(view->text, i ? ", " : "");
		print_interest(view->text, &events[i]);
	}
	text_string(view->text, (uint64_t)view->event->value > shown ? ", ...]" : "]");
}

static void print_status(const struct view *view)
{
	int status = *(const int *)view->bytes;

	if (view->event->value == 0) {
		print_pointer(view->text, view->call->arguments[view->index]);
	} else if (WIFEXITED(status)) {
		text_format(view->text, "[{WIFEXITED(s) && WEXITSTATUS(s) == %d}]", WEXITSTATUS(status));
	} else if (WIFCONTINUED(status)) {
		text_string(view->text, "[{WIFCONTINUED(s)}]");
	} else if (WIFSTOPPED(status)) {
		text_string(view->text, "[{WIFSTOPPED(s) && WSTOPSIG(s) == ");
		print_signal(view->text, WSTOPSIG(status));
		text_string(view->text, "}]");
	} else {
		text_string(view->text, "[{WIFSIGNALED(s) && WTERMSIG(s) == ");
		print_signal(view->text, WTERMSIG(status));
		text_string(view->text, WCOREDUMP(status) ? " && WCOREDUMP(s)}]" : "}]");
	}
}

const struct layout layout_poll = LAYOUT_OF_ARRAY(struct pollfd, COUNT_NEXT, print_poll);
const struct layout layout_descriptors = {{.count = COUNT_ARGUMENT, .size = 1, .most = sizeof(fd_set)},
                                          print_descriptors};
const struct layout layout_epoll_event = LAYOUT_OF(struct epoll_event, print_epoll_event);
const struct layout layout_epoll_events = LAYOUT_OF_ARRAY(struct epoll_event, COUNT_RESULT, print_epoll_events);
const struct layout layout_status = LAYOUT_OF(int, print_status);
