/*
 * The runtime receives every signal that the program handles, and builds the program's frame itself, so that a handler
 * sees the context that it would have seen natively.
 *
 * Three signals are the runtime's own: SIGSYS for traps, and SIGSEGV and SIGBUS for copies from the program. The
 * kernel never has them blocked or ignored, as it would then kill; the program's view of them is kept here.
 */
#pragma once

#include "runtime_arch.h"
#include "sandboxd/runtime/cpu/call_maker.h"
#include "sandboxd/runtime/threads/signal_state.h"

call_maker make_sigprocmask, make_sigpending, make_sigtimedwait, make_sigqueue, make_masked_wait;
