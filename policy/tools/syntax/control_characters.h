/*
 * Shows control characters as \xNN. A policy or a file name may come from anyone, and must not be able to send escape
 * sequences to the terminal.
 */
#pragma once

#include "policy/tools/syntax/workspace.h"

#include <stdio.h>

/* The length of the control character at an offset: 1, 2 for one of C1 in UTF-8, or 0 if there is none. */
size_t control_length(const char *bytes, size_t length, size_t at);

void put_escaped(FILE *stream, const char *bytes, size_t length);
const char *escaped_copy(struct workspace *workspace, const char *string);

/* From here on, whatever is written to stderr has its control characters escaped, but for newlines and tabs. */
void escape_stderr(void);
