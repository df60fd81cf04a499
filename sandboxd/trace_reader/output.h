/* Where the trace goes. It is written in whole lines, unless a call blocks while its line is open. */
#pragma once

#include "base/text.h"

void output_start(int fd);

/* The text to add to, with space for all that one event can print. */
struct text *output_text(void);
/* Adds text of any length. */
void output_bytes(const char *bytes, size_t length);

void output_flush_lines(void);
void output_flush(void);

/* The errno of the first write that failed, after which all is discarded; or 0. */
int output_error(void);
