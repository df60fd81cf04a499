/* The memory that each argument of a call points to, for code that copies it from one process to another. */
#pragma once

#include "policy/core/tables/calls.h"

/* For a vector or a message, the direction is that of the data in its buffers. */
enum buffer_direction {
	BUFFER_NONE, /* a number, or an address whose memory the kernel neither reads nor writes */
	BUFFER_IN,   /* the kernel reads it */
	BUFFER_OUT,  /* the kernel writes it */
	BUFFER_INOUT,
	BUFFER_KEPT,   /* the kernel keeps the address, and uses it after the call has returned */
	BUFFER_VARIES, /* direction and size depend on the request, as for ioctl */
};

enum buffer_shape {
	SHAPE_ARRAY,   /* `header` bytes, and then the items */
	SHAPE_BITS,    /* the count is of bits, which fill whole items */
	SHAPE_PAGES,   /* the count is the length of an address range, with one item for each page */
	SHAPE_STRING,  /* it ends with a NUL */
	SHAPE_STRINGS, /* pointers to strings, ending with NULL */
	SHAPE_VECTOR,  /* each item is a struct iovec */
	SHAPE_MESSAGE, /* each item starts with a struct msghdr. The kernel writes lengths and flags into it. */
};

enum buffer_count {
	COUNT_ONE,
	COUNT_ARGUMENT, /* the value of `argument` */
	COUNT_RESULT,   /* the call's result, but no more than the value of `argument` */
	COUNT_POINTED,  /* the int that `argument` points to; for output, no more than it was before the call */
	COUNT_BYTES,    /* one item, whose size in bytes is the value of `argument` and may differ from `size` */
	COUNT_INSIDE,   /* the 32 bits in the buffer itself at the offset `argument` */
};

struct buffer {
	uint8_t direction, shape, count, argument;
	uint16_t size; /* of one item */
	uint8_t header;
	uint8_t item;   /* enum item: its line of policy/tools/tables/items.txt */
	bool is_nested; /* it holds pointers that the kernel follows, beyond what the shape says */
	bool is_opaque; /* the trace prints only its address */
};

extern const struct buffer buffer_table[];
extern const uint8_t buffer_indexes[CALL_COUNT][CALL_ARGUMENTS];

static inline const struct buffer *call_buffer(enum call_id call, unsigned argument)
{
	return &buffer_table[buffer_indexes[call][argument]];
}
