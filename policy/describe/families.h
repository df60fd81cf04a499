/*
 * Prints integers as the names of their constants. A family is the set of constants that one kind of argument takes,
 * such as the flags of open. Freestanding.
 */
#pragma once

#include "base/text.h"
#include "policy/core/tables/calls.h"

enum family_style {
	STYLE_VALUES,
	STYLE_FLAGS,
	STYLE_OCTAL,
};

/* Generated. A family's values lie side by side in family_values, and their names likewise in family_names. */
struct family {
	uint8_t style; /* enum family_style */
	uint8_t field; /* the low bits that form one value among the flags, as an open's access mode does */
	uint16_t count;
	uint16_t first_value, first_name;
};

extern const struct family family_table[FAMILY_COUNT];
extern const int64_t family_values[];
extern const char family_names[];

/* NULL if the family has no name for exactly this value. */
const char *family_name(enum constant_family family, int64_t value);

/* "O_WRONLY|O_CREAT", "SIGKILL", "0644". What has no name is a number, so a policy reads the text as the same value. */
void family_print(struct text *text, enum constant_family family, int64_t value);
