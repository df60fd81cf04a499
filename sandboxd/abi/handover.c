#include "sandboxd/abi/handover.h"

#include <string.h>

/* Six bytes become eight letters from '?' to '~', of six bits each. A shorter last group has only the letters it needs.
 */
#define GROUP_BYTES 6
#define GROUP_LETTERS 8
#define FIRST_LETTERS 0x3f3f3f3f3f3f3f3fUL

static uint64_t letters_of(uint64_t bits)
{
	bits = (bits & 0xffffffUL) | (bits & 0xffffff000000UL) << 8;
	bits = (bits & 0x00000fff00000fffUL) | (bits & 0x00fff00000fff000UL) << 4;
	bits = (bits & 0x003f003f003f003fUL) | (bits & 0x0fc00fc00fc00fc0UL) << 2;
	return bits + FIRST_LETTERS;
}

static uint64_t bits_of(uint64_t letters)
{
	uint64_t bits = letters - FIRST_LETTERS;

	bits = (bits & 0x003f003f003f003fUL) | (bits >> 2 & 0x0fc00fc00fc00fc0UL);
	bits = (bits & 0x00000fff00000fffUL) | (bits >> 4 & 0x00fff00000fff000UL);
	return (bits & 0xffffffUL) | (bits >> 8 & 0xffffff000000UL);
}

static size_t letter_count(size_t size)
{
	return (size * GROUP_LETTERS + GROUP_BYTES - 1) / GROUP_BYTES;
}

char *handover_encode(struct arena *arena, enum handover_kind kind, const void *bytes, size_t size)
{
	char *string = arena_take(arena, 1 + letter_count(size) + 1, 1);
	const char *from = bytes;
	uint64_t word;

	if (!string)
		return NULL;
	string[0] = (char)kind;

	char *to = string + 1;

	for (; size >= sizeof word; size -= GROUP_BYTES, from += GROUP_BYTES, to += GROUP_LETTERS) {
		__builtin_memcpy(&word, from, sizeof word);
		word = letters_of(word);
		__builtin_memcpy(to, &word, sizeof word);
	}
	for (size_t part; size; size -= part, from += part, to += GROUP_LETTERS) {
		part = smaller(size, GROUP_BYTES);
		word = 0;
		memcpy(&word, from, part);
		word = letters_of(word);
		memcpy(to, &word, letter_count(part));
	}
	return string;
}

size_t handover_decode(char *string)
{
	size_t left = strlen(string + 1), size = left * GROUP_BYTES / GROUP_LETTERS;
	const char *from = string + 1;
	char *to = string;
	uint64_t word;

	for (; left >= GROUP_LETTERS; left -= GROUP_LETTERS, from += GROUP_LETTERS, to += GROUP_BYTES) {
		__builtin_memcpy(&word, from, sizeof word);
		word = bits_of(word);
		__builtin_memcpy(to, &word, GROUP_BYTES);
	}
	word = FIRST_LETTERS;
	memcpy(&word, from, left);
	word = bits_of(word);
	memcpy(to, &word, left * GROUP_BYTES / GROUP_LETTERS);
	return size;
}
