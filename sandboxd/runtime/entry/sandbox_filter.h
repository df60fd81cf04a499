/* Installs the floor's seccomp filter. The launcher cannot, since from then on every call must come from the gate. */
#pragma once

#include "base/common.h"

/* 0 or a negative errno. */
MUST_CHECK int filter_install(void);
