/* The printers, each of which writes one kind of item of items.txt as strace does, and says how much of it to copy. */
#pragma once

#include "sandboxd/trace_reader/traced_call.h"

#include <signal.h>

/* One argument that is being printed, and the copy of what it points to. */
struct pointee {
	struct text *text;
	const struct traced_call *call;
	const struct event *event; /* that holds the copy */
	unsigned index;
	const struct buffer *buffer;
	const void *bytes;
	size_t length;
};

/* The value of the argument that the row names for the buffer's count. */
static inline uint64_t count_argument(const struct pointee *pointee)
{
	return pointee->call->arguments[pointee->buffer->argument];
}

struct printer {
	void (*print)(const struct pointee *pointee);
	enum span_kind kind;
	uint16_t size, most; /* the bytes of one item, and how many to copy at most; 0 for the limit on strings */
	bool takes_count;    /* otherwise it prints only single items */
};

/* clang-format off */
#define PRINTER_OF(type, print) {print, SPAN_ITEMS, sizeof(type), sizeof(type), false}
#define PRINTER_OF_ARRAY(type, print) {print, SPAN_ITEMS, sizeof(type), SHOWN_ITEMS * sizeof(type), true}
/* clang-format on */

/* NULL if the argument is printed as a number. */
const struct printer *printer_of(const struct buffer *buffer);
/* How to copy the argument for its printer. `most` is still as in the printer, and `moments` is 0 if it has none. */
struct span span_of(const struct buffer *buffer);

/* print_buffers.c */
extern const struct printer printer_string, printer_argv, printer_environment, printer_chars, printer_link,
        printer_vector, printer_message, printer_address, printer_length, printer_option;
void print_bytes(struct text *text, const char *bytes, size_t length, bool goes_on);
void print_pointer(struct text *text, uint64_t address);

/* print_structures.c */
extern const struct printer printer_integer, printer_long, printer_pair, printer_timespec, printer_timeval,
        printer_timer, printer_interval, printer_limit, printer_stat, printer_statx, printer_system, printer_open_how,
        printer_clone;

/* print_waits.c */
extern const struct printer printer_poll, printer_descriptors, printer_epoll_event, printer_status;
/* " ([{fd=3, revents=POLLIN}])" or " (Timeout)", after the result of a poll. */
void print_poll_result(struct text *text, const struct traced_call *call);

/* print_signals.c */
extern const struct printer printer_signals, printer_action, printer_signal_stack, printer_signal_info;
void print_signal(struct text *text, int signal);
void print_signal_info(struct text *text, const siginfo_t *info);

/* Names of values that no rule can test, which constants.txt therefore lacks. A list ends with a NULL name. */
struct name {
	uint64_t value;
	const char *name;
};

#define NAME(constant)                                                                                                 \
	{                                                                                                              \
		(uint32_t)(constant), #constant                                                                        \
	}

void print_named_value(struct text *text, const struct name *names, uint32_t value);
void print_named_flags(struct text *text, const struct name *names, uint64_t flags);
