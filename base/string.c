/* The string functions that freestanding code may call. They touch no vector register. */
#include "base/common.h"

#include <string.h>

typedef uint64_t __attribute__((may_alias, aligned(1))) word;

/* The C library's header names these parameters with reserved words. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

void *memmove(void *to, const void *from, size_t size)
{
	char *target = to;
	const char *source = from;

	if ((uintptr_t)target - (uintptr_t)source < size) {
		while (size--)
			target[size] = source[size];
		return to;
	}
	for (; size >= sizeof(word); size -= sizeof(word), target += sizeof(word), source += sizeof(word))
		*(word *)target = *(const word *)source;
	while (size--)
		*target++ = *source++;
	return to;
}

void *memcpy(void *to, const void *from, size_t size) __attribute__((alias("memmove")));

void *memset(void *to, int byte, size_t size)
{
	char *target = to;

	for (; size >= sizeof(word); size -= sizeof(word), target += sizeof(word))
		*(word *)target = (uint8_t)byte * 0x0101010101010101U;
	while (size--)
		*target++ = (char)byte;
	return to;
}

int memcmp(const void *a, const void *b, size_t size)
{
	const uint8_t *left = a, *right = b;

	for (; size >= sizeof(word) && *(const word *)left == *(const word *)right; size -= sizeof(word)) {
		left += sizeof(word);
		right += sizeof(word);
	}
	for (; size; size--, left++, right++)
		if (*left != *right)
			return *left - *right;
	return 0;
}

void *memchr(const void *bytes, int byte, size_t size)
{
	for (const uint8_t *at = bytes; size; size--, at++)
		if (*at == (uint8_t)byte)
			return (void *)at;
	return NULL;
}

void *memrchr(const void *bytes, int byte, size_t size)
{
	while (size--)
		if (((const uint8_t *)bytes)[size] == (uint8_t)byte)
			return (uint8_t *)bytes + size;
	return NULL;
}

size_t strnlen(const char *string, size_t limit)
{
	size_t length = 0;

	while (length < limit && string[length])
		length++;
	return length;
}

size_t strlen(const char *string)
{
	return strnlen(string, PTRDIFF_MAX);
}

int strncmp(const char *a, const char *b, size_t limit)
{
	for (; limit; limit--, a++, b++)
		if (*a != *b || !*a)
			return (uint8_t)*a - (uint8_t)*b;
	return 0;
}

int strcmp(const char *a, const char *b)
{
	return strncmp(a, b, PTRDIFF_MAX);
}

char *strchr(const char *string, int c)
{
	for (; *string != (char)c; string++)
		if (!*string)
			return NULL;
	return (char *)string;
}

char *strrchr(const char *string, int c)
{
	return memrchr(string, c, strlen(string) + 1);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
