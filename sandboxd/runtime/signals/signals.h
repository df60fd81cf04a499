/*
 * The runtime receives every signal that the program handles, and builds the program's signal frame itself, so that a
 * signal handler sees the context that it would have seen natively.
 *
 * Three signals are reserved for the runtime: SIGSYS for traps, and SIGSEGV and SIGBUS for copies through bad pointers.
 * The kernel never has them blocked or ignored, as it would then kill the process when one is raised. So the runtime
 * keeps the program's mask, actions and pending state for them.
 */
#pragma once

#include "runtime_arch.h"
#include "sandboxd/runtime/cpu/call_maker.h"
#include "sandboxd/runtime/threads/signal_state.h"

/* In masks.c. */
call_maker make_sigprocmask, make_sigpending, make_sigtimedwait, make_sigqueue, make_masked_wait;
