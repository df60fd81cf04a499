/*
 * Finds, from the table of calls, the pieces of the program's memory that a call passes or gets back. The leader and a
 * follower whose calls are alike find the same sequence of pieces, each at its own addresses.
 */
#pragma once

#include "policy/core/tables/calls.h"

/* Of the data that a call writes or sends, a follower compares this much at the start, and the rest at the end. */
#define EARLY_DATA (64UL << 10)

struct walker {
	/* For output in a follower, the length is how much room there is. */
	void (*visit)(struct walker *walker, unsigned argument, uintptr_t address, size_t length);
	enum call_id call;
	const uint64_t *arguments;
	void *context;

	/* The part of the data that is visited. */
	size_t from, upto;
	bool is_data_only;
};

void buffers_start(void);
/* Whether the table, or this file, says what each of the call's pointers points to. */
bool buffers_are_known(enum call_id call);
bool ioctl_is_known(uint32_t request);

/* The integers as the kernel reads them, 0 for those that it ignores, and for a pointer whether it is null. */
void compared_arguments(enum call_id call, const uint64_t *arguments, uint64_t compared[CALL_ARGUMENTS]);

/* What the call passes, without padding and pointers. */
void buffers_input(struct walker *walker, bool is_whole);
/* What is left of that if it was not whole, as far as the call has taken it. */
void buffers_late_input(struct walker *walker, long result);
void buffers_output(struct walker *walker, long result);
