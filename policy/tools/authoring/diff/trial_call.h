/* A trial call: one call of a grid, made of one choice on each axis. Both policies are tried on it. */
#pragma once

#include "policy/tools/authoring/diff/call_grid.h"

struct trial_call {
	const struct call_grid *grid;
	uint32_t choices[AXIS_LIMIT];

	struct resolved_call call;
	struct request request;
	const char *argv[WORD_LIMIT + 1];
	struct resolved_frame frames[AXIS_LIMIT];
	char socket_path[sizeof(struct sockaddr_storage)];
};

/* Makes the call of these choices. Returns false if no program could make it, or it would fail before it is judged. */
bool trial_build(struct trial_call *trial);
/* Moves to the next combination of choices on the first `axis_count` axes. Returns false after the last. */
bool trial_next(struct trial_call *trial, unsigned axis_count);

/* Prints the call in the syntax that `detox explain` reads. */
void trial_print(struct text *text, const struct trial_call *trial);

/* Whether the call has both a host name and a particular address, which no written call can show. */
bool trial_pins_name(const struct trial_call *trial);
