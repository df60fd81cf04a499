/*
 * guard exec: the only code in the process is that of files, as the files have it. The policy's own rules refuse what
 * the arguments alone give away, such as writable or anonymous executable memory; here is what takes a look around.
 */
#pragma once

#include "base/common.h"

/* Whether code from this descriptor would be the program's own making: a memfd, /dev/zero, a nameless file in memory.
 */
bool exec_guard_refuses_file(int fd);

/* Whether mprotect may not give this protection to a range that holds some, or nothing but, loaded code. */
bool exec_guard_refuses_protection(int protection, bool has_code, bool is_all_code);
