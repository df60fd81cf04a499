/* Formatting into a fixed buffer. The text is always terminated; what does not fit is dropped, and `cut` says so. */
#pragma once

#include "base/common.h"

#include <stdarg.h>

struct text {
	char *bytes;
	size_t size;
	size_t length;
	bool cut;
};

/* `size` is at least 1. */
struct text text_over(char *buffer, size_t size);
#define TEXT_OVER(array) text_over(array, sizeof(array))

void text_bytes(struct text *text, const char *bytes, size_t length);
void text_string(struct text *text, const char *string);
void text_char(struct text *text, char c);
/* As "%ld", but several times as fast. */
void text_decimal(struct text *text, int64_t value);

/* Supports %s, %.*s, %c, %p, %%, and %d, %u, %x and %o with a width, a leading 0, and l or z. */
PRINTF_LIKE(2, 3) void text_format(struct text *text, const char *format, ...);
PRINTF_LIKE(2, 0) void text_vformat(struct text *text, const char *format, va_list arguments);

/*
 * Appends bytes that the program controls, escaped as \", \\, \n, \t, \r, or \xNN for all else outside printable ASCII.
 */
void text_escaped(struct text *text, const char *bytes, size_t length);
