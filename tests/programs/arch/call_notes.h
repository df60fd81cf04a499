/* What noted_call() of each cpu.h fills in. */
#pragma once

#include <stdint.h>

/* Where a system call instruction ended, the stack pointer there, and what it left in the registers it may borrow. */
struct call_notes {
	uintptr_t end, stack_pointer, scratch[2];
};
