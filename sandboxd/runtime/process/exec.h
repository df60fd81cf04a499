/* An exec that the monitor has permitted becomes an exec of the runtime, which then loads the program. */
#pragma once

#include "sandboxd/monitor/monitor.h"

struct thread;

/* monitor_call() with signals blocked. An exec takes so long that a fast timer could restart it for ever. */
struct outcome exec_without_signals(struct call *call);

/* The monitor's `scratch` and `execute`. */
void *exec_scratch(size_t size);
struct outcome exec_program(struct call *call, struct request *request, int pin);

/* Frees the copies of argv and the environment that a thread's exec has made. */
void exec_release(struct thread *thread);
