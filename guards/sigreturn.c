#include "guards/sigreturn.h"

static uint64_t rotate(uint64_t value, unsigned bits)
{
	return value << bits | value >> (64 - bits);
}

/* Speck128/128 (Beaulieu et al., 2013), with the address as its plaintext. */
uint64_t sigreturn_seal(const uint64_t key[2], uintptr_t frame)
{
	uint64_t left = 0, right = frame, key_left = key[1], key_right = key[0];

	for (unsigned round = 0; round < 32; round++) {
		left = (rotate(left, 56) + right) ^ key_right;
		right = rotate(right, 3) ^ left;
		key_left = (rotate(key_left, 56) + key_right) ^ round;
		key_right = rotate(key_right, 3) ^ key_left;
	}
	return left | 1;
}
