/*
 * Copies into an event what a call's pointers point to, as the board's spans ask. What cannot be read, or does not
 * fit, is left out.
 */
#pragma once

#include "sandboxd/abi/trace_events.h"

void capture_arguments(struct event *event, const uint64_t arguments[CALL_ARGUMENTS], enum moment moment);
