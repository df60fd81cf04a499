/* What a tracer's runtime remembers of each thread that it traces. */
#pragma once

#include "base/common.h"

enum exec_stage {
	EXEC_NONE,
	EXEC_LOADING,  /* the exec's event is held back while the runtime loads the program */
	EXEC_REPORTED, /* the present stop stands for that event */
};

struct tracee {
	struct tracee *next;
	int tid;         /* 0 if this entry is free */
	int request;     /* how the tracer last resumed it */
	bool hides_exit; /* of the call whose entry was hidden */
	bool hid_steps;
	enum exec_stage exec;
	unsigned long former_tid; /* the exec event's message */
};

/* NULL if nothing is known of it. Only the thread that traces it may use the entry. */
struct tracee *tracee_find(int tid);
/* The same, but makes an entry if there is none. NULL if memory is short. */
struct tracee *tracee_get(int tid);
void tracee_forget(int tid);
