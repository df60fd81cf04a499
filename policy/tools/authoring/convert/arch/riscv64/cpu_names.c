#include "policy/tools/authoring/convert/convert.h"

const char cpu_docker_name[] = "riscv64", cpu_seccomp_name[] = "SCMP_ARCH_RISCV64";
