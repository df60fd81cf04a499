/* Writes the JSON values of a record that need more than a printf format: strings and times. */
#pragma once

#include "base/text.h"

/*
 * A JSON string that keeps any bytes. UTF-8 stands for itself; any other byte B becomes U+EF00 + B, a code point for
 * private use, and so do the bytes of those very code points.
 */
void json_bytes(struct text *text, const char *bytes, size_t length);
void json_string(struct text *text, const char *string);

/* "2025-01-31T12:00:00.000000Z", with its quotes. */
void json_time(struct text *text, uint64_t seconds, uint64_t nanoseconds);
