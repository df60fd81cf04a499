/* How the kernel and ELF files name this CPU. */
#pragma once

#include <elf.h>
#include <linux/audit.h>

#define CPU_NAME "x86-64"
#define CPU_ELF_MACHINE EM_X86_64
#define CPU_RELATIVE_RELOCATION R_X86_64_RELATIVE
#define CPU_AUDIT_ARCH AUDIT_ARCH_X86_64

/* Numbers with this bit belong to another ABI: x32. */
#define CPU_FOREIGN_CALL_BIT 0x40000000

/* Where the kernel starts to place position-independent programs, and how many pages further it may go. */
#define CPU_PIE_BASE 0x555555554000UL
#define CPU_PIE_PAGES (1UL << 28)

/* The runtime lives just below them, where the sanitizers expect a program's memory and the kernel puts none. */
#define CPU_RUNTIME_LOWEST 0x550000000000UL
#define CPU_RUNTIME_HIGHEST 0x555400000000UL
