/* Copies to and from the program's memory. A bad address is an error, not a fault. */
#pragma once

#include "policy/request/request.h" /* program_read(), program_read_string() */

/* 0 or -EFAULT. */
MUST_CHECK int program_write(uintptr_t to, const void *from, size_t size);
