/* The birth and the end of threads and processes. */
#pragma once

#include "sandboxd/runtime/cpu/call_maker.h"

struct thread;

/* Where a child starts, on its own stack and with every signal blocked. */
void spawn_child(struct thread *thread);

call_maker make_spawn, make_exit;
