#include "../../../arch/riscv64/instructions.h"

#include "../risc/branches.S"
