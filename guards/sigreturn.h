/*
 * The sigreturn guard: rt_sigreturn loads every register from memory, so it is honoured only for a frame that the
 * runtime built. Each frame carries a seal of its own address, which its return uses up.
 */
#pragma once

#include "base/common.h"

/* A keyed hash, so that a seal read from one frame tells nothing of another's. Never zero. */
uint64_t sigreturn_seal(const uint64_t key[2], uintptr_t frame);
