/* Reads a policy's text and normalizes it: UTF-8, without a byte order mark, and with \n alone ending each line. */
#pragma once

#include "policy/tools/syntax/workspace.h"

struct source {
	const char *name; /* as messages show it */
	const char *text; /* ends with a NUL, and may hold others */
	size_t length;
	uint32_t first_line;
	bool shipped; /* built into detox */
	bool is_yaml;
	bool has_tabs;
};

struct location {
	const struct source *source;
	uint32_t line, column; /* from 1, in characters; line 0 is the whole source */
};

/* For text that is normalized already. It is not copied. */
struct source *source_of_text(struct workspace *workspace, const char *name, const char *text, size_t length);

/* The bytes of a file, however they were saved. NULL after reporting why not. */
struct source *source_of_bytes(struct workspace *workspace, const char *name, const char *bytes, size_t length);

/* The same from a descriptor, which may be a pipe. */
struct source *source_read(struct workspace *workspace, const char *name, int fd);
