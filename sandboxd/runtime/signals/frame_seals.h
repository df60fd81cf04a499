/*
 * Applies the sigreturn guard: each signal frame that the runtime builds carries a seal, a keyed hash of its address,
 * which is good for one rt_sigreturn. See guards/sigreturn.h.
 */
#pragma once

#include "base/common.h"

/* Marks a frame that has just been written as one that the runtime built. False if the seal cannot be written. */
bool seal_frame(uintptr_t frame, uintptr_t seal_at);

/* Checks the seal and spends it. A wrong or spent seal ends the process. False if the seal cannot be read. */
bool seal_spend(uintptr_t frame, uintptr_t seal_at);
