/* The seccomp filter behind "no call goes unseen": it traps every system call that is not made from the gate. */
#pragma once

#include "guards/gate.h"

#include <linux/filter.h>

#define TRAP_FILTER_LENGTH 16

/* Writes the start of a filter. A call that runs off its end is a native one from the gate, with its number loaded. */
void trap_filter_write(struct sock_filter filter[TRAP_FILTER_LENGTH], const struct gate *gate);
