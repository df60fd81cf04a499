/* What the supervisor must not do for a caller because it is the supervisor: reach itself, or use its own terminal. */
#pragma once

#include "policy/core/task/task.h"

#include <sys/types.h>

/* Whether a thread or process of that number exists and is neither the supervisor's nor the resolver's. */
bool is_other_process(int number);

/* Whether the file is in the directory of the supervisor, its threads, its children or the resolver, in any /proc. */
bool is_about_supervisor(const struct task *task, int fd);

/* The device of the task's controlling terminal, or 0. */
dev_t terminal_of(const struct task *task);

/* Opens the task's controlling terminal, as /dev/tty would for the task itself. A descriptor or a negative errno. */
int open_terminal_of(const struct task *task, uint64_t flags);
