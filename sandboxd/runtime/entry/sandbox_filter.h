/* Installs the sandbox's seccomp filter. Only the runtime can: from then on, calls must come from its gate. */
#pragma once

#include "base/common.h"

/* 0 or a negative errno. */
MUST_CHECK int filter_install(void);
