/* The words of `floor:` and --floor. */
#pragma once

#include "policy/core/eval/image.h"

#include <string.h>

/* Indexed by enum floor_mode, and ending with NULL. */
static inline const char *const *floor_names(void)
{
	static const char *const names[] = {
	        [FLOOR_ON] = "on", [FLOOR_STRICT] = "strict", [FLOOR_OFF] = "off", [FLOOR_FULL] = "full", NULL};

	return names;
}

/* An enum floor_mode, or -1. */
static inline int floor_named(const char *word)
{
	for (int mode = 0; floor_names()[mode]; mode++)
		if (strcmp(word, floor_names()[mode]) == 0)
			return mode;
	return -1;
}
