/* How the kernel and ELF files name this CPU. */
#pragma once

#include "base/arch/risc/layout.h"

#include <elf.h>
#include <linux/audit.h>

#define CPU_NAME "RISC-V"
#define CPU_ELF_MACHINE EM_RISCV
#define CPU_REWRITER cpu_riscv64 /* see rewriter/cpu.h */
#define CPU_RELATIVE_RELOCATION R_RISCV_RELATIVE
#define CPU_AUDIT_ARCH AUDIT_ARCH_RISCV64
