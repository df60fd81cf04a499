/* Keeps the runtime's descriptors out of the listings of /proc/PID/fd and /proc/PID/fdinfo. */
#pragma once

#include "sandboxd/runtime/cpu/call_maker.h"

/* getdents and getdents64. */
call_maker make_listing;
