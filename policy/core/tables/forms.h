/* For each call that takes a path, the call that does the same to a pin. */
#pragma once

#include "policy/core/tables/calls.h"

/* How a pinned file is named to the kernel. A pinned directory and a name in it always go as they are. */
enum style {
	STYLE_NONE,    /* the call takes no path. One that takes a path and has no row gets ENOSYS. */
	STYLE_BY_NAME, /* it cannot be made on a pin, and gets the judged copy of its path */
	STYLE_OPEN,    /* it is made as an openat2 that follows no link */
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

/* mount, when its source is a second path. */
extern const struct form form_of_bind_mount;

/* access and faccessat, for a host that answers faccessat2 with ENOSYS or EPERM. */
extern const struct form forms_of_old_access[2];
