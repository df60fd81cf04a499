/* What the resolver needs to know of the process that it runs in. The runtime and the hosted side each define these. */
#pragma once

#include "base/common.h"

/* A descriptor of /proc; AT_FDCWD to reach it by that name; or -1 if there is none. */
int host_proc(void);

/* The descriptor that /proc/self/exe stands for, or -1 if that link tells the truth. */
int host_program(void);

/* Comes before each temporary descriptor is opened. */
void host_before_opening(void);

/* Whether this descriptor must look closed. */
bool host_hides(int fd);

/* The name of the calling thread's root under the root at launch, and its length: 0 until a chroot. */
size_t host_root(const char **name);
