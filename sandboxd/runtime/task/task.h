/* The running thread of the program, as a task for the monitor. Here the task and the judge are the same thread. */
#pragma once

#include "policy/core/task/task.h"

extern const struct task runtime_task;
