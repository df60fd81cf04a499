/*
 * What is known of a stack frame from its instruction pointer alone. Each thread caches the answers, so that a repeated
 * walk takes no lock and reads no file.
 */
#pragma once

#include "base/elf/symbols.h"
#include "base/elf/unwind.h"
#include "sandboxd/runtime/code/objects.h"

/* The instruction pointer of a frame. */
struct position {
	uintptr_t address;
	bool is_return; /* a return address, which may lie just past the end of the function that made the call */
};

/* An address that is surely inside the frame's function. */
static inline uintptr_t position_inside(struct position position)
{
	return position.address - position.is_return;
}

/* How to get from a frame to its caller's. */
enum frame_step {
	STEP_LOST,      /* nothing says where the caller's frame is */
	STEP_OUTERMOST, /* there is no caller */
	STEP_SIMPLE,    /* by the fields of struct frame */
	STEP_SIGNAL,    /* it is a signal frame */
	STEP_GENERAL,   /* by the whole unwind row */
};

/* What kind of code a frame is in. */
enum frame_home {
	HOME_NONE,      /* no object: code made at run time */
	HOME_INVALID,   /* a return address that follows no call in any object */
	HOME_C_LIBRARY, /* also its loader, the vDSO and signal frames */
	HOME_STATIC,    /* a program with its C library linked in */
	HOME_OTHER,
};

enum {
	FRAME_SAVES = 13
};

struct frame {
	uint8_t step; /* enum frame_step */
	uint8_t home; /* enum frame_home */
	uint8_t cfa_column;
	uint8_t return_column;
	int32_t cfa_offset;
	uint8_t save_count;
	struct {
		uint8_t column;
		int8_t word; /* from the CFA */
	} saves[FRAME_SAVES];
};

struct frame_cache;

/* The running thread's cache. NULL if memory is short, which only makes the functions below slow. */
struct frame_cache *frame_cache(void);

void frame_describe(struct frame_cache *cache, struct position position, struct frame *frame);

/* Whether a frame is in a place that a rule names. */
enum match {
	MATCH_NONE,
	MATCH_OBJECT, /* in the place's object, but elsewhere */
	/* In a function without a name, in an object that lacks the place's symbol and so may be stripped. */
	MATCH_PERHAPS,
	MATCH_PLACE,
};

enum match frame_match(struct frame_cache *cache, struct position position, uint32_t place);

/* The function that holds the frame, which lies in `object`. The objects must be locked. */
bool frame_symbol(struct frame_cache *cache, struct position position, struct object *object, struct symbol *symbol);

/* Steps to the caller of a STEP_SIGNAL or STEP_GENERAL frame. */
bool frame_step_slowly(struct position *position, struct unwind_state *state);

/* What frame_describe() and frame_match() do when the cache has no answer. */
void frame_learn(struct position position, struct frame *frame);
enum match frame_learn_match(struct position position, uint32_t place);
