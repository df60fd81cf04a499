/*
 * A call's form is the call that does the same to a pin: the `made` clause of its row in calls.txt. A pin's magic link
 * is always followed. It leads to the pinned file and no further, even if that is a symbolic link itself.
 */
#pragma once

#include "policy/core/tables/rows.h"

/* How a pinned file is named to the kernel. A pinned directory and a name in it always go as they are. */
enum style {
	STYLE_NONE,    /* the call takes no path. With a path and no form, it would get ENOSYS. */
	STYLE_BY_NAME, /* it cannot be made on a pin, and gets the judged copy of its path */
	STYLE_OPEN,    /* it is made as an openat2 that follows no symbolic link */
	STYLE_EXEC,    /* the runtime executes itself, and loads the pinned file */
	STYLE_ENTRY,   /* it takes no file, only names in directories */
	STYLE_EMPTY,   /* the pin, and an empty name */
	STYLE_LINK_AT, /* /proc, and the pin's magic link in it */
	STYLE_LINK,    /* the magic link's absolute path: the call takes no directory */
};

/* Where an argument comes from. */
enum source {
	ZERO,
	A0, /* the program's arguments */
	A1,
	A2,
	A3,
	A4,
	A5,
	DIRECTORY, /* of the first path */
	NAME,
	DIRECTORY2, /* of the second */
	NAME2,
};

struct form {
	uint16_t call; /* enum call_id; every CPU that has the original has this one */
	uint8_t style;
	uint8_t arguments[CALL_ARGUMENTS]; /* enum source */
	uint8_t flags;                     /* the index of the argument that `set` and `clear` change */
	uint32_t set, clear;
	bool opens; /* returns a descriptor */
};

extern const struct form forms[CALL_COUNT];
extern const struct form second_forms[];

/* The row's `else` clause, or NULL. */
static inline const struct form *second_form(enum call_id call)
{
	return call_rows[call].second_form ? &second_forms[call_rows[call].second_form - 1] : NULL;
}
