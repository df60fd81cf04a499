/* What search.c does, for `detox scan` on a host without x86-64's vector instructions. */
#include "rewriter/arch/x86_64/search.h"

size_t x86_search(const struct cpu *cpu, const uint8_t *code, size_t size, uint32_t *offsets, size_t limit)
{
	size_t count = 0;

	(void)cpu;
	for (size_t at = 0; at + 1 < size && count < limit; at++)
		if (code[at] == 0x0f && code[at + 1] == 0x05)
			offsets[count++] = at;
	return count;
}

void x86_mark_far_targets(const struct cpu *cpu, const uint8_t *code, size_t size, uint8_t *bitmap)
{
	int32_t displacement;

	(void)cpu;
	for (size_t end = 1 + sizeof displacement; end <= size; end++) {
		__builtin_memcpy(&displacement, code + end - sizeof displacement, sizeof displacement);

		size_t target = end + displacement;

		if ((code[end - sizeof displacement - 1] | 1) == 0xe9 && target < size)
			bitmap[target / 8] |= 1 << target % 8;
	}
}
