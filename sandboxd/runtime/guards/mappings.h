/* Calls that change the address space. They may map and unmap code, and must not reach the runtime's memory. */
#pragma once

#include "sandboxd/runtime/cpu/call_maker.h"

/* Whether any of the range is the runtime's: its zone, or trampolines. */
bool mappings_is_reserved(uintptr_t start, size_t size);

/* Whether the madvise advice would discard a page that holds relays, so that it reverts to the file's bytes. */
bool mappings_drops_relays(uintptr_t start, size_t size, int advice);

call_maker make_mmap, make_munmap, make_mprotect, make_mremap, make_shmat;

/* Any other call on (address, length). */
call_maker make_range;
