/* Searches code for system call instructions and far calls. */
#pragma once

#include "rewriter/cpu.h"

/* For struct cpu. search.c has them for an x86-64 host, and portable_search.c for any other. */
size_t x86_search(const struct cpu *cpu, const uint8_t *code, size_t size, uint32_t *offsets, size_t limit);
void x86_mark_far_targets(const struct cpu *cpu, const uint8_t *code, size_t size, uint8_t *bitmap);

/* The two implementations that x86_search() chooses between. */
size_t search_with_sse2(const uint8_t *code, size_t size, uint32_t *offsets, size_t limit);
size_t search_with_avx2(const uint8_t *code, size_t size, uint32_t *offsets, size_t limit);

/* Whether the CPU has AVX2 and the kernel saves its registers. */
bool search_has_avx2(void);
