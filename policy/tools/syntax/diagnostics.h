/* Errors and warnings, each with its file, line and column. They are gathered so that one pass reports them all. */
#pragma once

#include "policy/tools/syntax/source.h"

#include <stdio.h>

struct diagnostic {
	struct location location;
	const char *message;
	bool is_error;
	uint32_t order;
};

PRINTF_LIKE(3, 4) void error_at(struct workspace *workspace, struct location location, const char *format, ...);
PRINTF_LIKE(3, 4) void warning_at(struct workspace *workspace, struct location location, const char *format, ...);
/* An error that halts the compilation. */
PRINTF_LIKE(3, 4) void limit_at(struct workspace *workspace, struct location location, const char *format, ...);

/* Finds the name that a misspelt word was meant to be. Start with {.word = ...}, and offer each candidate. */
struct nearest {
	const char *word;
	const char *best;
	unsigned distance;
};

void nearest_offer(struct nearest *nearest, const char *name);
/* "unknown WHAT 'word'; did you mean 'best'?" */
void error_unknown(struct workspace *workspace, struct location location, const char *what, struct nearest nearest);
/* The index of the word among names that end with NULL, in any letter case; or -1 after an error. */
int choose_name(struct workspace *workspace, struct location location, const char *what, const char *word,
                const char *const *names);

/* Puts them in the order of their files and lines. */
void diagnostics_sort(struct workspace *workspace);
/* FILE:LINE:COLUMN: message, then the line and a caret. */
void diagnostics_print(struct workspace *workspace, FILE *stream);
