/* A token bucket for records: a burst, and a steady rate from then on. */
#pragma once

#include "base/common.h"

/* What one process may write. */
#define ALLOWANCE_BURST 10000
#define ALLOWANCE_A_SECOND 500

/* Takes one record from `multiple` times that allowance. `paid_until` is the bucket; it starts at 0, and is atomic. */
bool allowance_take(uint64_t *paid_until, unsigned multiple);
