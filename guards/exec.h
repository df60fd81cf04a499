/*
 * `guard exec`: the only code in the process is that of files, unmodified. Rules in the policy refuse the calls whose
 * arguments alone show a breach, such as a mapping of writable or anonymous executable memory. This module has the
 * checks that must also examine a file or the existing mappings.
 */
#pragma once

#include "base/common.h"

/*
 * Whether the program could have written the code in this file itself: a memfd, /dev/zero, or another unlinked file in
 * memory.
 */
bool exec_guard_refuses_file(int fd);

/*
 * Whether mprotect must be refused: it may not make loaded code writable, nor anything else executable. `has_code` says
 * that some of the range is loaded code, and `is_all_code` that all of it is.
 */
bool exec_guard_refuses_protection(int protection, bool has_code, bool is_all_code);
