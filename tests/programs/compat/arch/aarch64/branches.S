#include "../../../arch/aarch64/instructions.h"

#include "../risc/branches.S"
