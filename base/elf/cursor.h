/*
 * Reads untrusted little-endian bytes in order. A read past the end yields zero and marks the cursor as failed, so a
 * parser checks once, after its last read.
 */
#pragma once

#include "base/common.h"

struct cursor {
	const uint8_t *at;
	size_t left;
	uint64_t address; /* the link-time address of `at` */
	bool failed;
};

#define CURSOR_FAILED ((struct cursor){.failed = true})

static inline bool cursor_skip(struct cursor *cursor, uint64_t size)
{
	if (UNLIKELY(cursor->failed || size > cursor->left)) {
		*cursor = CURSOR_FAILED;
		return false;
	}
	cursor->at += size;
	cursor->left -= size;
	cursor->address += size;
	return true;
}

/* What follows the first `offset` bytes. */
static inline struct cursor cursor_after(struct cursor cursor, uint64_t offset)
{
	cursor_skip(&cursor, offset);
	return cursor;
}

/* Splits off the next `size` bytes. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t size)
{
	struct cursor part = {cursor->at, size, cursor->address, false};

	return cursor_skip(cursor, size) ? part : CURSOR_FAILED;
}

static inline bool cursor_copy(struct cursor *cursor, void *copy, size_t size)
{
	const uint8_t *source = cursor->at;

	if (!cursor_skip(cursor, size) || !source)
		return false;
	__builtin_memcpy(copy, source, size);
	return true;
}

/* `size` is from 1 to 8. */
static inline uint64_t cursor_unsigned(struct cursor *cursor, size_t size)
{
	uint64_t value = 0;

	cursor_copy(cursor, &value, size);
	return value;
}

static inline int64_t cursor_signed(struct cursor *cursor, size_t size)
{
	unsigned unused = 64 - 8 * size;

	return (int64_t)(cursor_unsigned(cursor, size) << unused) >> unused;
}

static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint64_t byte = cursor_unsigned(cursor, 1);

		value |= (byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		return is_signed && (byte & 0x40) ? value | ~UINT64_C(0x7f) << shift : value;
	}
	*cursor = CURSOR_FAILED;
	return 0;
}

static inline uint64_t cursor_uleb(struct cursor *cursor)
{
	return cursor_leb128(cursor, false);
}

/* In two's complement, so that sums and products wrap rather than overflow. */
static inline uint64_t cursor_sleb(struct cursor *cursor)
{
	return cursor_leb128(cursor, true);
}

/* The bytes of a terminated string, without the terminator. */
static inline struct cursor cursor_string(struct cursor cursor)
{
	for (size_t length = 0; length < cursor.left; length++)
		if (!cursor.at[length])
			return cursor_take(&cursor, length);
	return CURSOR_FAILED;
}

/* Whether the bytes begin with `string`, followed by a terminator or by `other_end`. */
static inline bool cursor_spells(struct cursor cursor, const char *string, char other_end)
{
	size_t length = 0;

	for (; string[length]; length++)
		if (length >= cursor.left || cursor.at[length] != (uint8_t)string[length])
			return false;
	return length < cursor.left && (!cursor.at[length] || cursor.at[length] == (uint8_t)other_end);
}
