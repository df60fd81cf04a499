/* The runtime's signal handler. */
#pragma once

#include "runtime_arch.h"
#include "sandboxd/runtime/cpu/call_maker.h"

/* The kernel calls this. */
void signals_receive(int signal, siginfo_t *info, struct context *context);

call_maker make_sigreturn;
