/*
 * The runtime's signal handler. It takes trapped calls, and delivers each of the program's signals as soon as the
 * thread has a native context. signals/signals.h explains the design.
 */
#pragma once

#include "runtime_arch.h"
#include "sandboxd/runtime/cpu/call_maker.h"

/* The kernel calls this. */
void signals_receive(int signal, siginfo_t *info, struct context *context);

call_maker make_sigreturn;
