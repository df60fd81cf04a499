/* Prints a call's name, arguments and result as strace does. */
#include "base/raw.h"
#include "policy/describe/families.h"
#include "sandboxd/trace_reader/printers.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>

/* The program can write to its channel, so no length is trusted. */
const struct piece *event_piece(const struct event *event, uint64_t address)
{
	const struct piece *best = NULL;

	for (size_t at = sizeof *event; event && at + sizeof *best <= event->size;) {
		const struct piece *piece = (const struct piece *)((const char *)event + at);

		if (piece->length > event->size - at - sizeof *piece)
			break;
		if (piece->address == address && (!best || piece->length > best->length))
			best = piece;
		at += piece_size(piece->length);
	}
	return best;
}

static unsigned futex_arguments(uint64_t operation)
{
	switch (operation & FUTEX_CMD_MASK) {
	case FUTEX_WAKE:
		return 3;
	case FUTEX_WAIT:
		return 4;
	default:
		return CALL_ARGUMENTS;
	}
}

/* How many of its arguments the kernel reads. The others hold whatever was in their registers, and are not printed. */
static unsigned arguments_read(const struct traced_call *call)
{
	uint32_t command = (uint32_t)call->arguments[1];

	switch (call->entry->call) {
	case CALL_UNKNOWN:
		return CALL_ARGUMENTS;
	case CALL_fcntl:
		return command == F_GETFD || command == F_GETFL || command == F_GETOWN || command == F_GETPIPE_SZ ? 2
		                                                                                                  : 3;
	case CALL_futex:
		return futex_arguments(command);
	case CALL_mremap:
		return call->arguments[3] & MREMAP_FIXED ? 5 : 4;
	case CALL_open:
	case CALL_openat: {
		unsigned last = call_spelling(call->entry->call)->count - 1;

		return last + !act_argument(&call->act, call->entry->call, call->arguments, last).unused;
	}
	default:
		return call_spelling(call->entry->call)->count;
	}
}

/* The numbers that strace prints differently from detox's denial messages. False for any other. */
static bool print_special_number(struct text *text, const struct traced_call *call, unsigned index)
{
	enum call_id id = call->entry->call;
	uint64_t value = call->arguments[index];
	uint32_t command = (uint32_t)call->arguments[1];

	if (id == CALL_fcntl && index == 2 && command == F_SETFL)
		family_print(text, FAMILY_OPEN, (uint32_t)value);
	else if (id == CALL_fcntl && index == 2 && command == F_SETFD && (uint32_t)value == FD_CLOEXEC)
		text_string(text, "FD_CLOEXEC");
	else if (id == CALL_futex && index == 1 && command == (FUTEX_PRIVATE_FLAG | FUTEX_WAIT))
		text_string(text, "FUTEX_WAIT_PRIVATE");
	else if (id == CALL_futex && index == 1 && command == (FUTEX_PRIVATE_FLAG | FUTEX_WAKE))
		text_string(text, "FUTEX_WAKE_PRIVATE");
	else if (id == CALL_epoll_create1 && (uint32_t)value == O_CLOEXEC)
		text_string(text, "EPOLL_CLOEXEC");
	else if (id == CALL_UNKNOWN || (id == CALL_mmap && index == 5) || (id == CALL_rseq && index % 2))
		text_format(text, "%s%lx", value ? "0x" : "", value);
	else
		return false;
	return true;
}

static void print_argument(struct text *text, const struct traced_call *call, unsigned index)
{
	const struct buffer *buffer = call_buffer(call->entry->call, index);
	struct span span = span_of(buffer);
	const struct event *event = span.moments & ON_ENTRY ? call->entry : call->result;
	const struct piece *piece = NULL;

	if (span.moments && call->arguments[index])
		piece = event_piece(event, call->arguments[index]);
	if (piece && (span.count != COUNT_ONE || piece->length >= span.size)) {
		printer_of(buffer)->print(
		        &(struct pointee){text, call, event, index, buffer, piece->bytes, piece->length});
	} else if (!print_special_number(text, call, index)) {
		struct argument argument = act_argument(&call->act, call->entry->call, call->arguments, index);

		if (argument.family == FAMILY_SIGNAL)
			print_signal(text, (int)argument.value);
		else
			argument_print_number(text, &argument);
	}
}

static unsigned first_output(const struct traced_call *call, unsigned count)
{
	unsigned index = 0;

	while (index < count && span_of(call_buffer(call->entry->call, index)).moments != ON_SUCCESS)
		index++;
	return index;
}

static void print_arguments(struct text *text, const struct traced_call *call, unsigned from, unsigned to,
                            unsigned count)
{
	for (unsigned i = from; i < to; i++) {
		print_argument(text, call, i);
		if (i + 1 < count)
			text_bytes(text, ", ", 2);
	}
}

bool traced_call_print_entry(struct text *text, const struct traced_call *call)
{
	unsigned count = arguments_read(call), known = first_output(call, count);

	if (call->entry->call == CALL_UNKNOWN)
		text_format(text, "syscall_0x%lx", call->entry->value);
	else
		text_string(text, call_spelling(call->entry->call)->name);
	text_char(text, '(');
	print_arguments(text, call, 0, known, count);
	return known == count;
}

void traced_call_print_rest(struct text *text, const struct traced_call *call)
{
	unsigned count = arguments_read(call);

	print_arguments(text, call, first_output(call, count), count, count);
}

static void print_open_flags(struct text *text, int64_t flags)
{
	text_format(text, "%s%lx (flags ", flags ? "0x" : "", flags);
	family_print(text, FAMILY_OPEN, flags);
	text_char(text, ')');
}

void traced_call_print_result(struct text *text, const struct traced_call *call)
{
	enum call_id id = call->entry->call;
	int64_t result = call->result->value;

	if (raw_failed(result)) {
		text_string(text, "-1 ");
		family_print(text, FAMILY_ERRNO, -result);
		text_format(text, " (%s)", strerror((int)-result));
	} else if (id == CALL_mmap || id == CALL_brk || id == CALL_mremap || id == CALL_shmat) {
		text_format(text, "0x%lx", result);
	} else if (id == CALL_umask) {
		text_format(text, "0%02lo", result);
	} else if (id == CALL_fcntl && (uint32_t)call->arguments[1] == F_GETFL) {
		print_open_flags(text, result);
	} else if (id == CALL_fcntl && (uint32_t)call->arguments[1] == F_GETFD && result == FD_CLOEXEC) {
		text_string(text, "0x1 (flags FD_CLOEXEC)");
	} else {
		text_decimal(text, result);
		if (id == CALL_poll || id == CALL_ppoll)
			print_poll_result(text, call);
	}
}
