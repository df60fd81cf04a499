/* Copies to and from the program's memory. A bad address gives -EFAULT, and no signal. */
#pragma once

#include "base/common.h"

MUST_CHECK int program_read(void *to, uintptr_t from, size_t size);
/* The length, or -ENAMETOOLONG if the string does not fit. */
MUST_CHECK long program_read_string(char *to, uintptr_t from, size_t size);
MUST_CHECK int program_write(uintptr_t to, const void *from, size_t size);
