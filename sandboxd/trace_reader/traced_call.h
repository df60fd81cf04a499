/* A call as the reader knows it: its events, and the copies of memory in them. */
#pragma once

#include "policy/describe/call.h"
#include "sandboxd/abi/trace_events.h"

struct seen_call {
	const struct event *entry;
	const struct event *result; /* NULL until it has returned */
	const uint64_t *arguments;
	struct act act;
};

/* The longest copy that starts at this address, or NULL. `event` may be NULL. */
const struct piece *event_piece(const struct event *event, uint64_t address);

/* "read(3, ": the name, and the arguments up to the first that the call fills in. Returns whether there is none. */
bool seen_print_entry(struct text *text, const struct seen_call *call);
/* The other arguments. */
void seen_print_rest(struct text *text, const struct seen_call *call);
/* "-1 ENOENT (No such file or directory)" */
void seen_print_result(struct text *text, const struct seen_call *call);

/* Asks for the copies that the above can show. */
void seen_choose_spans(struct board *board);
