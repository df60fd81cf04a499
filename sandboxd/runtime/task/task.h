/* The running thread of the program, as the monitor sees it. It is its own judge. */
#pragma once

#include "policy/core/task/task.h"

extern const struct task runtime_task;
