/* Keeps the runtime's descriptors out of the listings of /proc/PID/fd and /proc/PID/fdinfo. */
#pragma once

#include "sandboxd/runtime/call.h"

/* getdents and getdents64. */
call_handler handle_listing;
