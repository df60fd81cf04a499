/* What the pointers of calls point to: how much of it to copy, and how strace writes it. */
#pragma once

#include "sandboxd/trace_reader/traced_call.h"

#include <signal.h>

/* One argument that is being written, and the copy of what it points to. */
struct view {
	struct text *text;
	const struct seen_call *call;
	const struct event *event; /* that holds the copy */
	unsigned index;
	const void *bytes;
	size_t length;
};

struct layout {
	struct span span; /* a `most` of 0 stands for the limit on strings */
	void (*print)(const struct view *view);
};

#define LAYOUT_OF(type, printer)                                                                                       \
	{                                                                                                              \
		{.kind = SPAN_ITEMS, .size = sizeof(type), .most = sizeof(type)}, printer                              \
	}
#define LAYOUT_OF_ARRAY(type, counted_by, printer)                                                                     \
	{                                                                                                              \
		{.kind = SPAN_ITEMS, .count = (counted_by), .size = sizeof(type), .most = SHOWN_ITEMS * sizeof(type)}, \
		        printer                                                                                        \
	}

struct shape {
	const struct layout *layout; /* NULL for a number */
	enum moment moments;
};

/* shapes.c */
const struct shape *call_shapes(enum call_id call);

/* buffers.c */
extern const struct layout layout_string, layout_argv, layout_environment, layout_given, layout_filled, layout_link,
        layout_vector, layout_message, layout_address, layout_peer, layout_length, layout_option, layout_got_option;
void print_bytes(struct text *text, const char *bytes, size_t length, bool goes_on);
void print_pointer(struct text *text, uint64_t address);

/* structures.c */
extern const struct layout layout_integer, layout_long, layout_pair, layout_timespec, layout_timeval, layout_timer,
        layout_interval, layout_limit, layout_stat, layout_statx, layout_system, layout_open_how, layout_clone;

/* waiting.c */
extern const struct layout layout_poll, layout_descriptors, layout_epoll_event, layout_epoll_events, layout_status;
/* " ([{fd=3, revents=POLLIN}])" or " (Timeout)", after the result of a poll. */
void print_poll_result(struct text *text, const struct seen_call *call);

/* signals.c */
extern const struct layout layout_signals, layout_action, layout_signal_stack, layout_signal_info;
void print_signal(struct text *text, int signal);
void print_signal_info(struct text *text, const siginfo_t *info);

/* Names for what no rule can test, and the tables therefore lack. A list ends with a NULL name. */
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
