/*
 * The caller guard's bitmap: one bit for each address from which the dispatcher may be entered.
 *
 * It is a three-level table in one pool of 32-bit words, which makes it sparse and a look-up constant-time. An entry is
 * the index of the first word of the next level. An absent level has index 0, which is an area that stays all zeros, so
 * a look-up needs no test on the way. The fast lane reads the pool in assembly and without a lock. Writers must hold a
 * lock against each other.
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
 * `pool` is BITMAP_POOL_SIZE bytes of address space that nothing else may use. Only the part in use is mapped, since
 * mapping all of it would count against RLIMIT_AS and RLIMIT_MEMLOCK. These functions leave it read-only, and return 0
 * or a negative errno.
 */
MUST_CHECK int caller_bitmap_start(uint32_t *pool);
MUST_CHECK int caller_bitmap_add(uint32_t *pool, const uintptr_t *addresses, size_t count);
MUST_CHECK int caller_bitmap_remove(uint32_t *pool, const uintptr_t *addresses, size_t count);

bool caller_bitmap_has(const uint32_t *pool, uintptr_t address);

/*
 * Whether the bitmap covers the address. On a CPU with more than 48 address bits, the kernel maps memory beyond it if a
 * program asks.
 */
bool caller_bitmap_reaches(uintptr_t address);
#endif
