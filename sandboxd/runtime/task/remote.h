/* What the running thread's task asks of the supervisor under the full floor. These are members of struct task. */
#pragma once

#include "policy/core/task/task.h"

long remote_name(const struct task *task, int fd, char *name);
int remote_code(const struct task *task, int pin, bool executes);
