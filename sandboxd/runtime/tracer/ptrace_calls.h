/*
 * Supports a program, such as a debugger, that uses ptrace on another process of the sandbox. The tracee's runtime
 * causes stops that a native tracee never has, and a tracer that suppresses one of the runtime's traps breaks the
 * tracee. So the tracer's runtime resumes such stops itself, before the wait returns.
 */
#pragma once

#include "sandboxd/runtime/cpu/call_maker.h"

/* False if the policy leaves no way to become a tracer, so that waits can keep to the fast lane. */
bool tracer_is_possible(void);

/*
 * A vfork child's PTRACE_TRACEME is put off until its exec, since a trap before then would stop it for a parent that is
 * still suspended. This makes the postponed request, if there is one. 0 or a negative errno.
 */
MUST_CHECK long tracer_before_exec(void);

call_maker make_ptrace, make_wait4, make_waitid;
