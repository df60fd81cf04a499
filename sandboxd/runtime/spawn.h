/* The birth and the end of threads and processes. */
#pragma once

#include "sandboxd/runtime/call.h"

struct thread;

/* clone3's arguments, with room for fields that a later kernel may add. */
struct clone_copy {
	uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_size, tls;
	uint64_t rest[8];
};

/* Points the call at a copy, so that what is judged is what is made. 0 or a negative errno. */
MUST_CHECK long spawn_copy_arguments(struct call *call, struct clone_copy *copy);

/* Where a child starts, on its own stack and with every signal blocked. */
void spawn_child(struct thread *thread);

call_handler handle_spawn, handle_exit;
