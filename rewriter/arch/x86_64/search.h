/* The two forms of cpu_search(). */
#pragma once

#include "base/common.h"

size_t search_with_sse2(const uint8_t *code, size_t size, uint32_t *offsets, size_t limit);
size_t search_with_avx2(const uint8_t *code, size_t size, uint32_t *offsets, size_t limit);

/* Whether the CPU has AVX2 and the kernel keeps its registers. */
bool search_has_avx2(void);
