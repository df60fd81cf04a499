/*
 * Compiles an argument of a rule into a test. Each function returns the test's index, or 0 for a test that always
 * holds, and after an error.
 */
#pragma once

#include "policy/tools/compile/values.h"

uint32_t compile_argument(struct compiler *compiler, struct term *term, const struct parameter *parameter);

typedef uint32_t compile_leaf(struct compiler *compiler, struct term *term, const void *context);
/* Deals with *, any(...) and not(...), and leaves the rest to `leaf`. */
uint32_t compile_logic(struct compiler *compiler, struct term *term, compile_leaf *leaf, const void *context);
/* The same for a list that stands for any of its terms. */
uint32_t compile_any(struct compiler *compiler, struct term *list, compile_leaf *leaf, const void *context);
MUST_CHECK bool check_count(struct compiler *compiler, const struct term *form, size_t least, size_t most);

/* integers.c */
uint32_t compile_integer(struct compiler *compiler, struct term *term, const struct parameter *parameter);
/* The kinds of access that an open could make and still pass these tests. */
unsigned open_access(const struct compiler *compiler, uint32_t chain);

/*
 * patterns.c. `test` has the field and its type filled in. A path gives a chain, with a test for each of its names: as
 * written, and with symbolic links resolved.
 */
uint32_t compile_pattern(struct compiler *compiler, const struct term *term, struct units units, struct test test);
struct chain compile_path(struct compiler *compiler, const struct term *term, struct units units, struct test test);

/* timing.c */
/* Puts one TEST_TIMING for all such conditions, if there are any, before the chain of the others. */
uint32_t compile_timing(struct compiler *compiler, const struct term *conditions, uint32_t others);
MUST_CHECK bool compile_ordinal(struct compiler *compiler, struct term *term, int64_t *ordinal);

/* addresses.c */
uint32_t compile_address(struct compiler *compiler, struct term *term, const struct parameter *parameter);
/* "10.0.0.0/8" or "::1", as an IPv6 or v4-mapped address. */
MUST_CHECK bool read_network(struct compiler *compiler, struct term *term, uint8_t network[16], uint32_t *bits);
