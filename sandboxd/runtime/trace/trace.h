/* Tells `detox trace` what the program does. Only copies are made here; the reader decodes them. */
#pragma once

#include "sandboxd/runtime/call.h"
#include "sandboxd/runtime/trace/channel.h"

#include <signal.h>

struct vectors;

static inline bool trace_wants(enum call_id call)
{
	return trace_board && trace_board->is_traced[call];
}

/* Before the lanes are chosen. */
void trace_start(const struct vectors *vectors);

/* Has `perform` take the call to its result, and reports it before and after. */
long trace_call(struct call *call, call_handler *perform);

void trace_signal(const siginfo_t *info);

/* For an exit or exit_group that is certain to be made. */
void trace_exit(const struct call *call);
