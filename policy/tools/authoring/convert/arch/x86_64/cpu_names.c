#include "policy/tools/authoring/convert/convert.h"

const char cpu_docker_name[] = "amd64", cpu_seccomp_name[] = "SCMP_ARCH_X86_64";
