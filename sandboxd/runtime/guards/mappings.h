/* Calls that change the address space: they bring and take away code, and must not reach the runtime's memory. */
#pragma once

#include "sandboxd/runtime/cpu/call_maker.h"

/* Whether any of the range is the runtime's: its zone, or trampolines. */
bool mappings_is_reserved(uintptr_t start, size_t size);

/* Whether the advice would give a page with relays the file's bytes again. */
bool mappings_drops_relays(uintptr_t start, size_t size, int advice);

call_maker make_mmap, make_munmap, make_mprotect, make_mremap, make_shmat;

/* Any other call on (address, length). */
call_maker make_range;
