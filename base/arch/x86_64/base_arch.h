/* How the kernel and ELF files name this CPU. */
#pragma once

#include "base/layout.h"

#include <elf.h>
#include <linux/audit.h>

#define CPU_NAME "x86-64"
#define CPU_ELF_MACHINE EM_X86_64
#define CPU_REWRITER cpu_x86_64 /* see rewriter/cpu.h */
#define CPU_RELATIVE_RELOCATION R_X86_64_RELATIVE
#define CPU_AUDIT_ARCH AUDIT_ARCH_X86_64

#define CPU_HAS_ZPOLINE true

/* Numbers with this bit belong to another ABI: x32. */
#define CPU_FOREIGN_CALL_BIT 0x40000000

static inline struct layout cpu_layout(uintptr_t stack)
{
	(void)stack;
	return (struct layout){0x555555554000UL, 1UL << 28, 0x550000000000UL, 0x555400000000UL};
}
