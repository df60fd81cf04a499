/*
 * The caller guard: one bit for each address from which the dispatcher may be entered.
 *
 * Three levels in one pool of 32-bit words make it sparse and constant-time. An entry is the index of the next level's
 * first word. Index 0 is an area that is never written, so a look-up needs no test on the way. The fast lane reads
 * the pool in assembly and without a lock; writers exclude each other.
 */
#pragma once

#define BITMAP_ADDRESS_BITS 48
#define BITMAP_TOP_SHIFT 29
#define BITMAP_TOP_WORDS (1 << (BITMAP_ADDRESS_BITS - BITMAP_TOP_SHIFT))
#define BITMAP_MIDDLE_SHIFT 12
#define BITMAP_MIDDLE_WORDS (1 << (BITMAP_TOP_SHIFT - BITMAP_MIDDLE_SHIFT))
#define BITMAP_LEAF_WORDS (1 << (BITMAP_MIDDLE_SHIFT - 5))
#define BITMAP_TOP BITMAP_MIDDLE_WORDS /* where the top level starts: after the empty area */
#define BITMAP_POOL_SIZE (9 << 20)

#ifndef __ASSEMBLER__
#include "base/common.h"

/*
 * The pool is BITMAP_POOL_SIZE bytes of addresses that stay its own. Only the part in use is mapped, as all of it would
 * count against RLIMIT_AS and RLIMIT_MEMLOCK. These leave it read-only, and return 0 or a negative errno.
 */
MUST_CHECK int caller_bitmap_start(uint32_t *pool);
MUST_CHECK int caller_bitmap_add(uint32_t *pool, const uintptr_t *addresses, size_t count);
MUST_CHECK int caller_bitmap_remove(uint32_t *pool, const uintptr_t *addresses, size_t count);

bool caller_bitmap_has(const uint32_t *pool, uintptr_t address);

/* Whether the address can have a bit. With more than 48 address bits, the kernel maps at others if it is asked to. */
bool caller_bitmap_reaches(uintptr_t address);
#endif
