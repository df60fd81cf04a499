/* A system call on its way through the monitor. */
#pragma once

#include "policy/core/tables/calls.h"

struct monitor;
struct registers;
struct detox_call;

struct call {
	const struct monitor *monitor;
	enum call_id id;
	long number;
	uint64_t arguments[CALL_ARGUMENTS]; /* may be replaced by checked copies */
	bool has_listener;                  /* the program's own seccomp filter hands it to a listener or a tracer */
	bool is_delegated;                  /* it is judged again where it is made, so a socket's path stays as given */

	/* The monitor sets these for whoever makes the call. */
	bool cannot_block; /* so it is made even if a signal is waiting; a fast timer could otherwise restart it for
	                      ever */
	int *pin;          /* the pin that stays open while it blocks, or NULL; set it to -1 if it was closed */

	/* The monitor only passes these on, to whoever judges and records. */
	uintptr_t site;                   /* the system call instruction */
	struct registers *registers;      /* the program's */
	const struct detox_call *handled; /* the last handler that has let it through, or NULL */
	const char *hooked;               /* if this is no system call: a function's name, or "rdtsc" */
	bool is_cycle_counter;            /* it is the latter */
};
