/* One request, and a short way to read a call into it. */
#pragma once

#include "policy/core/request/request.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <fcntl.h>

static struct request request;

#define WORD(value) ((uint64_t)(value))
#define WORDS(...) WORDS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define WORDS_PADDED(a, b, c, d, e, f, ...) ((const uint64_t[]){WORD(a), WORD(b), WORD(c), WORD(d), WORD(e), WORD(f)})

#define TRY_READ(needs, name, ...) request_read(&request, &plain_task, CALL_##name, WORDS(__VA_ARGS__), needs)
#define READ(name, ...) assert_int_equal(TRY_READ(NEED_ALL, name, __VA_ARGS__), 0)
#define FIELD(name) request.acts[0].fields[FIELD_##name]
#define BAD_POINTER 8
