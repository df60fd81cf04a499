/* On AArch64 and RISC-V the kernel's build and the CPU choose the size of the address space: from 38 to 48 bits. */
#pragma once

#include "base/layout.h"

#define CPU_HAS_ZPOLINE false

/* No other ABI's calls can be made from a 64-bit program. */
#define CPU_FOREIGN_CALL_BIT 0

/*
 * The stack is at the top of the address space, so its address gives the size. Position-independent programs are two
 * thirds of the way up. The runtime needs over 66 GiB below its base address.
 */
static inline struct layout cpu_layout(uintptr_t stack)
{
	uintptr_t size = 2UL << (63 - __builtin_clzl(stack));
	uintptr_t pie_base = align_down(size / 3 * 2, 64 << 10);

	return (struct layout){pie_base, 1UL << 18, pie_base - larger(size / 256, 96UL << 30), pie_base - (4UL << 30)};
}
