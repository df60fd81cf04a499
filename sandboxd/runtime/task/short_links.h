/*
 * Shortens the kernel's way to a descriptor's link in /proc, which costs more than most calls that it serves. Only the
 * way is remembered. The name is read anew each time, so a rename by anyone counts at once.
 */
#pragma once

#include "policy/core/paths/naming.h"

/* For `shorten_link` of struct task. The link may then be good for readlinkat alone. */
void shorten_link(struct proc_link *link, int fd);
