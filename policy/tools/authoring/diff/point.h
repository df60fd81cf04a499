/* One call of a space: a choice on each of its axes. */
#pragma once

#include "policy/tools/authoring/diff/space.h"

struct point {
	const struct space *space;
	uint32_t choices[AXIS_LIMIT];

	struct recorded call;
	struct request request;
	const char *argv[WORD_LIMIT + 1];
	struct recorded_frame frames[AXIS_LIMIT];
	char socket_path[sizeof(struct sockaddr_storage)];
};

/* Makes the call of these choices. Returns false if no program could make it, or it would fail before it is judged. */
bool point_build(struct point *point);
/* Moves on, through the first `axis_count` axes. Returns false once it is back at the start. */
bool point_next(struct point *point, unsigned axis_count);

/* As `detox explain` reads it. */
void point_print(struct text *text, const struct point *point);
