#include "sandboxd/addons/trace/capture.h"

#include "runtime_arch.h"
#include "sandboxd/addons/trace/channel.h"
#include "sandboxd/runtime/threads/program_memory.h"

#include <errno.h>
#include <sys/uio.h>

static const void *capture(struct event *event, uintptr_t address, size_t length)
{
	char *room = address ? event_room(event, length) : NULL;

	if (!room || program_read(room, address, length) < 0)
		return NULL;
	event_keep(event, address, length);
	return room;
}

static void capture_string(struct event *event, uintptr_t address, size_t most)
{
	char *room = event_room(event, most);
	long length = room ? program_read_string(room, address, most) : -EFAULT;

	if (length >= 0)
		event_keep(event, address, (size_t)length + 1);
	else if (length == -ENAMETOOLONG)
		capture(event, address, most);
}

static uint64_t count_strings(uintptr_t address, uint64_t most)
{
	uint64_t count = 0;

	for (uintptr_t string; count < most; count++)
		if (program_read(&string, address + count * sizeof string, sizeof string) < 0 || !string)
			break;
	return count;
}

/* The copy of the array ends with its NULL, unless it goes on. */
static void capture_strings(struct event *event, uintptr_t address)
{
	uint64_t count = count_strings(address, SHOWN_ITEMS);
	const uintptr_t *strings = capture(event, address, (count + 1) * sizeof *strings);

	for (uint64_t i = 0; strings && i < count; i++)
		capture_string(event, strings[i], trace_board->string_limit + 1);
}

static void capture_vector(struct event *event, uintptr_t address, uint64_t count)
{
	count = smaller(count, SHOWN_ITEMS);

	const struct iovec *vector = capture(event, address, count * sizeof *vector);

	for (uint64_t i = 0; vector && i < count; i++)
		capture(event, (uintptr_t)vector[i].iov_base, smaller(vector[i].iov_len, trace_board->string_limit));
}

static void capture_message(struct event *event, uintptr_t address)
{
	const struct msghdr *message = capture(event, address, sizeof *message);

	if (!message)
		return;
	capture(event, (uintptr_t)message->msg_name, smaller(message->msg_namelen, sizeof(struct sockaddr_storage)));
	capture_vector(event, (uintptr_t)message->msg_iov, message->msg_iovlen);
}

static uint32_t count_of(const struct event *event, struct span span, uint64_t argument)
{
	uint32_t pointed;

	switch (span.count) {
	case COUNT_RESULT:
		return (uint32_t)event->value;
	case COUNT_POINTED:
		return program_read(&pointed, argument, sizeof pointed) < 0 ? 0 : pointed;
	case COUNT_ARGUMENT:
		return (uint32_t)argument;
	default:
		return 1;
	}
}

static void capture_span(struct event *event, struct span span, uintptr_t address, uint64_t count)
{
	switch (span.kind) {
	case SPAN_ITEMS:
		capture(event, address, smaller(count * span.size, span.most));
		break;
	case SPAN_STRING:
		capture_string(event, address, span.most);
		break;
	case SPAN_STRINGS:
		capture_strings(event, address);
		break;
	case SPAN_LENGTH:
		count = count_strings(address, UINT32_MAX);
		event_add(event, address, &count, sizeof count);
		break;
	case SPAN_VECTOR:
		capture_vector(event, address, count);
		break;
	case SPAN_MESSAGE:
		capture_message(event, address);
		break;
	default:
		capture(event, address, sizeof(struct signal_action));
	}
}

void capture_arguments(struct event *event, const uint64_t arguments[CALL_ARGUMENTS], enum moment moment)
{
	const struct span *spans = trace_board->spans[event->call];

	for (unsigned i = 0; i < CALL_ARGUMENTS; i++)
		if (spans[i].moments & moment && arguments[i])
			capture_span(event, spans[i], arguments[i],
			             count_of(event, spans[i], arguments[spans[i].argument % CALL_ARGUMENTS]));
}
