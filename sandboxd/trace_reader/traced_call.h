/* A traced call as the reader knows it: its events, the copies of memory in them, and how it is printed. */
#pragma once

#include "policy/describe/call.h"
#include "sandboxd/abi/trace_events.h"

struct traced_call {
	const struct event *entry;
	const struct event *result; /* NULL until it has returned */
	const uint64_t *arguments;
	struct act act;
};

/* The longest copy that starts at this address, or NULL. `event` may be NULL. */
const struct piece *event_piece(const struct event *event, uint64_t address);

/* "read(3, ": the name, and the arguments up to the first that the call fills in. True if that was all. */
bool traced_call_print_entry(struct text *text, const struct traced_call *call);
/* The other arguments. */
void traced_call_print_rest(struct text *text, const struct traced_call *call);
/* "-1 ENOENT (No such file or directory)" */
void traced_call_print_result(struct text *text, const struct traced_call *call);

/* Tells the traced processes which memory to copy, so that the functions above can print it. */
void board_choose_spans(struct board *board);
