/* How the kernel and ELF files name this CPU. */
#pragma once

#include "base/arch/risc/layout.h"

#include <elf.h>
#include <linux/audit.h>

#define CPU_NAME "AArch64"
#define CPU_ELF_MACHINE EM_AARCH64
#define CPU_REWRITER cpu_aarch64 /* see rewriter/cpu.h */
#define CPU_RELATIVE_RELOCATION R_AARCH64_RELATIVE
#define CPU_AUDIT_ARCH AUDIT_ARCH_AARCH64
