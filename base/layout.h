/* Where things go in the address space. Each CPU's base_arch.h has cpu_layout(), which takes an address in the stack
 * that the kernel made. */
#pragma once

#include "base/common.h"

struct layout {
	/* Where the kernel starts to place position-independent programs, and how many pages further it may go. */
	uintptr_t pie_base, pie_pages;
	/* The runtime lives just below them, where the sanitizers expect a program's memory and the kernel puts none.
	 */
	uintptr_t runtime_lowest, runtime_highest;
};
