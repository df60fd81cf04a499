/*
 * Searches code with SSE2 or AVX2. The runtime is compiled without vector registers, so each function here enables them
 * with a target attribute.
 */
#include "rewriter/arch/x86_64/search.h"

#include <cpuid.h>
#include <immintrin.h>

enum {
	BLOCK = 64,
	AHEAD = 2048, /* the CPU's own prefetching stops at the end of a page */
};

/* The smallest code for which AVX2 is worth detecting: a hypervisor intercepts cpuid, which makes it slow. */
#define WORTH_ASKING ((size_t)512 << 10)

struct matches {
	uint32_t *offsets;
	size_t count, limit;
};

static inline void add_matches(struct matches *matches, size_t base, uint64_t mask)
{
	for (; mask && matches->count < matches->limit; mask &= mask - 1)
		matches->offsets[matches->count++] = base + __builtin_ctzll(mask);
}

static size_t search_rest(struct matches *matches, const uint8_t *code, size_t at, size_t size)
{
	for (; at + 1 < size && matches->count < matches->limit; at++)
		add_matches(matches, at, code[at] == 0x0f && code[at + 1] == 0x05);
	return matches->count;
}

__attribute__((target("sse2"))) static inline __m128i match_16(const uint8_t *bytes)
{
	return _mm_and_si128(_mm_cmpeq_epi8(_mm_loadu_si128((const void *)bytes), _mm_set1_epi8(0x0f)),
	                     _mm_cmpeq_epi8(_mm_loadu_si128((const void *)(bytes + 1)), _mm_set1_epi8(0x05)));
}

__attribute__((target("sse2"))) size_t search_with_sse2(const uint8_t *code, size_t size, uint32_t *offsets,
                                                        size_t limit)
{
	struct matches matches = {offsets, 0, limit};
	size_t at = 0;

	for (; at + BLOCK < size && matches.count < limit; at += BLOCK) {
		__m128i a = match_16(code + at), b = match_16(code + at + 16);
		__m128i c = match_16(code + at + 32), d = match_16(code + at + 48);

		if (UNLIKELY(_mm_movemask_epi8(_mm_or_si128(_mm_or_si128(a, b), _mm_or_si128(c, d)))))
			add_matches(&matches, at,
			            (uint64_t)_mm_movemask_epi8(a) | (uint64_t)_mm_movemask_epi8(b) << 16 |
			                    (uint64_t)_mm_movemask_epi8(c) << 32 |
			                    (uint64_t)_mm_movemask_epi8(d) << 48);
	}
	return search_rest(&matches, code, at, size);
}

__attribute__((target("avx2"))) static inline uint64_t match_32(const uint8_t *bytes)
{
	__m256i first = _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)bytes), _mm256_set1_epi8(0x0f));
	__m256i second = _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)(bytes + 1)), _mm256_set1_epi8(0x05));

	return (uint32_t)_mm256_movemask_epi8(_mm256_and_si256(first, second));
}

__attribute__((target("avx2"))) size_t search_with_avx2(const uint8_t *code, size_t size, uint32_t *offsets,
                                                        size_t limit)
{
	struct matches matches = {offsets, 0, limit};
	size_t at = 0;

	for (; at + BLOCK < size && matches.count < limit; at += BLOCK) {
		uint64_t mask = match_32(code + at) | match_32(code + at + 32) << 32;

		__builtin_prefetch(code + smaller(at + AHEAD, size));
		if (UNLIKELY(mask))
			add_matches(&matches, at, mask);
	}
	return search_rest(&matches, code, at, size);
}

bool search_has_avx2(void)
{
	enum {
		SSE_AND_AVX_STATE = 6
	};
	unsigned a, b, c, d;

	__cpuid(1, a, b, c, d);
	if (!(c & bit_OSXSAVE))
		return false;
	__asm__("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
	if ((a & SSE_AND_AVX_STATE) != SSE_AND_AVX_STATE)
		return false;
	/* A CPU with XSAVE has leaf 13, and so leaf 7. */
	__cpuid_count(7, 0, a, b, c, d);
	return b & bit_AVX2;
}

size_t x86_search(const struct cpu *cpu, const uint8_t *code, size_t size, uint32_t *offsets, size_t limit)
{
	static bool has_asked, has_avx2;

	(void)cpu;
	if (!has_asked && size >= WORTH_ASKING) {
		has_avx2 = search_has_avx2();
		has_asked = true;
	}
	return (has_avx2 ? search_with_avx2 : search_with_sse2)(code, size, offsets, limit);
}

/* Far calls are e8 and far jumps e9. One in the last few bytes is missed, which only means that less code is proven. */
__attribute__((target("sse2"))) void x86_mark_far_targets(const struct cpu *cpu, const uint8_t *code, size_t size,
                                                          uint8_t *bitmap)
{
	enum {
		LENGTH = 5
	};

	(void)cpu;
	for (size_t base = 0; base + sizeof(__m128i) + LENGTH <= size; base += sizeof(__m128i)) {
		__m128i odd = _mm_or_si128(_mm_loadu_si128((const void *)(code + base)), _mm_set1_epi8(1));

		for (unsigned mask = _mm_movemask_epi8(_mm_cmpeq_epi8(odd, _mm_set1_epi8((char)0xe9))); mask;
		     mask &= mask - 1) {
			size_t at = base + __builtin_ctz(mask);
			int32_t displacement;

			__builtin_memcpy(&displacement, code + at + 1, sizeof displacement);

			size_t target = at + LENGTH + displacement;

			if (target < size)
				bitmap[target / 8] |= 1 << target % 8;
		}
	}
}
