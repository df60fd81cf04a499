/* Makes the calls that create and end threads and processes. */
#pragma once

#include "sandboxd/runtime/cpu/call_maker.h"

struct thread;

/* Where a child starts, on its runtime stack and with every signal blocked. */
void spawn_child(struct thread *thread);

call_maker make_spawn, make_exit;
