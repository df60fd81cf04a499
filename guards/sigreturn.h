/*
 * The sigreturn guard. rt_sigreturn loads every register from memory, which makes a forged signal frame a tool for
 * exploits. So the call is honoured only for a frame that the runtime built. Each such frame carries a seal computed
 * from its address, and returning through the frame uses the seal up.
 */
#pragma once

#include "base/common.h"

/* A keyed hash, so that a seal read from one frame tells nothing of another's. Never zero. */
uint64_t sigreturn_seal(const uint64_t key[2], uintptr_t frame);
