/*
 * The x86-64 instruction length decoder (decode.c) and its fast paths (fast_decode.c). struct cpu says what each
 * function does.
 */
#pragma once

#include "rewriter/cpu.h"

bool x86_decode(struct instruction *instruction, const uint8_t *bytes, size_t available);
size_t x86_plain_length(const uint8_t *bytes);
uint32_t x86_follow_fast(struct function_span *span, uint32_t start);
bool x86_is_padding(const uint8_t *bytes, size_t length);
