/*
 * Walks the program's stack, from the site of a call outwards. It trusts nothing that it reads there.
 *
 *	for (walk_start(&walk, call); walk.status == WALK_FRAME; walk_next(&walk))
 *		use(walk.position);
 */
#pragma once

#include "base/text.h"
#include "sandboxd/runtime/callers/frames.h"
#include "sandboxd/runtime/cpu/call_maker.h"

enum walk_status {
	WALK_FRAME,   /* `position` and `frame` describe a frame */
	WALK_DONE,    /* the last frame was the outermost */
	WALK_LOST,    /* the last frame's caller cannot be found: no unwind information, or too deep a stack */
	WALK_INVALID, /* the stack cannot be read, or `position` is a return address that follows no call */
};

struct walk {
	enum walk_status status;
	unsigned depth; /* 0 at the site */
	struct position position;
	struct frame frame;

	struct frame_cache *cache;
	struct unwind_state state;
	uint64_t unread; /* a bit for each column that still holds the address of its saved value, not the value */
};

/* Neither may be called with objects_lock() held. */
void walk_start(struct walk *walk, const struct call *call);
void walk_next(struct walk *walk);

/* "libc.so.6:open64+0x51", "cat+0x2a41" or "0x7f12345678". */
void walk_print(struct text *text, struct position position);
