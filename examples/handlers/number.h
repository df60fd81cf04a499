/* Handlers have no strtol(). */
#pragma once

#include <stdbool.h>

static inline bool read_number(const char *text, long *number)
{
	long sign = *text == '-' ? -1 : 1;

	*number = 0;
	text += *text == '-' || *text == '+';
	do {
		if (*text < '0' || *text > '9' || __builtin_mul_overflow(*number, 10, number) ||
		    __builtin_add_overflow(*number, sign * (*text - '0'), number))
			return false;
	} while (*++text);
	return true;
}
