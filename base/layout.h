/*
 * Where programs and the runtime go in the address space. Each CPU's base_arch.h defines cpu_layout(), whose argument
 * is any address in the stack that the kernel made for the process.
 */
#pragma once

#include "base/common.h"

struct layout {
	/* Where the kernel starts to place position-independent programs, and how many pages further it may go. */
	uintptr_t pie_base, pie_pages;
	/*
	 * The range for the runtime's base address, just below those programs. The sanitizers accept a program's memory
	 * there, and the kernel maps nothing there by itself.
	 */
	uintptr_t runtime_lowest, runtime_highest;
};
