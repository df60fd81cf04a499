/* A traced thread, as the reader knows it, and the formats that print what threads do. */
#pragma once

#include "sandboxd/trace_reader/traced_call.h"

#include <signal.h>

#define STATUS_UNKNOWN (-1)

struct traced_thread {
	struct channel *channel;
	uint64_t index;
	uint32_t read_to, read_limit;
	int32_t pid, tid; /* 0 before its first event */
	bool is_nested, is_gone, has_ended;
	int last_status; /* what its process is exiting with, as wait() gives it */

	struct traced_call call; /* `entry` is NULL between calls */
	bool is_printed_whole;   /* the call fills in no argument */
	struct event *spare;     /* where the next event is copied */
	struct event *kept;      /* the copy of its last EVENT_ENTER */
	char *text;              /* the call's record and stack */
	size_t text_length, text_size;

	struct traced_thread *next;
};

struct format {
	void (*enter)(struct traced_thread *thread);
	/* `how` is the kind of the event that ended the call; only EVENT_RETURN gives it a result. */
	void (*leave)(struct traced_thread *thread, enum event_kind how);
	void (*signal)(const struct traced_thread *thread, const siginfo_t *info);
	void (*end)(const struct traced_thread *thread, int status);
	void (*finish)(void);
};

/* Any of a format's functions may be NULL. */
extern const struct format format_lines, format_json, format_summary, format_summary_json;

/* How format_lines says which thread a line belongs to. */
enum owner_style {
	OWNER_UNSAID,
	OWNER_COLUMN,  /* "4242  " */
	OWNER_BRACKET, /* "[pid  4242] ", once there is a second thread */
};

void lines_show_owner(enum owner_style style);
