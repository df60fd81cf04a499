/* Evaluates a term as a number or a string, with its variables replaced. Each function reports its errors. */
#pragma once

#include "policy/tools/compile/compiler.h"
#include "policy/tools/tables/names.h"

/* A number, a constant or a variable; or several, joined by |. `family` only improves the hint for a misspelt name. */
MUST_CHECK bool value_integer(struct compiler *compiler, struct term *term, enum constant_family family,
                              int64_t *value);
/* The same, cut to the width that the kernel reads of the parameter. A value that does not fit is an error. */
MUST_CHECK bool value_for(struct compiler *compiler, struct term *term, const struct parameter *parameter,
                          uint64_t *value);

static inline bool term_is_text(const struct term *term)
{
	return term->kind == TERM_STRING || term->kind == TERM_VARIABLE;
}

/* The text of a string, a regular expression or a variable, still escaped. What a variable brings is escaped too. */
const char *value_expanded(struct compiler *compiler, struct term *term);

/* In a decoded string: a star that was not escaped. */
#define UNIT_STAR 256

/* A decoded string, in which a wildcard differs from an escaped star. */
struct units {
	uint16_t *items; /* each a byte, or UNIT_STAR; NULL after an error */
	size_t count;
};

struct units value_units(struct compiler *compiler, struct term *term);
/* Takes stars literally. NULL after an error. Without `length`, a NUL is an error. */
char *value_bytes(struct compiler *compiler, struct term *term, size_t *length);

static inline char *value_string(struct compiler *compiler, struct term *term)
{
	return value_bytes(compiler, term, NULL);
}

static inline uint64_t width_mask(const struct parameter *parameter)
{
	return UINT64_MAX >> (64 - parameter->bits);
}
