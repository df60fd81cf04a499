#include "policy/tools/authoring/convert/convert.h"

const char cpu_docker_name[] = "arm64", cpu_seccomp_name[] = "SCMP_ARCH_AARCH64";
