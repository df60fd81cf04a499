/*
 * A function and what follows it up to the next, with what is proven about each of its bytes.
 *
 * An instruction is proven if control can flow to it from the start of a function, or from a block that a sweep has
 * shown to be code. Only proven instructions are ever patched.
 */
#pragma once

#include "rewriter/cpu.h"

/* No larger function is decoded. */
#define SPAN_LIMIT ((size_t)1 << 20)

enum mark {
	MARK_LENGTH = 0x0f,     /* of the proven instruction that starts here, or 0 */
	MARK_JOIN = 0x10,       /* control arrives here other than from the instruction before */
	MARK_REFERENCED = 0x20, /* an operand names this byte, so it may be data */
	MARK_SWEPT = 0x40,      /* an instruction starts here if the span is read straight through */
	MARK_TAKEN = 0x80,      /* a patch overwrites the instruction that starts here */
};

/* The code of one segment. */
struct text_range {
	const struct cpu *cpu;
	const uint8_t *bytes;
	size_t size;
	uint64_t address;
	uint64_t entry;       /* the offset of the file's entry point, if it is here */
	uint8_t *far_targets; /* room for a bit a byte, or NULL */
	bool far_targets_known;
};

struct function_span {
	struct text_range *text;
	const uint8_t *bytes;
	uint32_t size;
	uint32_t function_size; /* 0 if it starts with none, or with one of unknown size */
	uint8_t *marks;         /* enum mark, for each byte */
	uint32_t *pending;      /* room for `size` offsets */
	uint32_t pending_count;
	bool is_broken; /* control flowed into bytes that are no instruction, so nothing here is trusted */
};

/* Where the displacement of the instruction at `at` leads. It may lie outside the span. */
static inline int64_t span_target(uint32_t at, const struct instruction *instruction)
{
	return (int64_t)at + instruction->length + instruction->displacement;
}

static inline bool span_has(const struct function_span *span, int64_t at)
{
	return at >= 0 && at < span->size;
}

static inline bool span_decode(const struct function_span *span, uint32_t at, struct instruction *instruction)
{
	return span->text->cpu->decode(instruction, span->bytes + at, span->size - at);
}

/* Notes that control arrives at `at`. MARK_JOIN is set once for each byte, which bounds the pending offsets. */
static inline void span_join(struct function_span *span, uint32_t at)
{
	if (!(span->marks[at] & MARK_JOIN))
		span->pending[span->pending_count++] = at;
	span->marks[at] |= MARK_JOIN;
}

/* Proves all that control can reach from `root`, which must be known to be code. */
void span_follow(struct function_span *span, uint32_t root);

/* Whether a proven instruction that starts earlier takes in this byte. */
bool span_is_inside(const struct function_span *span, uint32_t at);

/* Whether no other instruction shares a byte with this one, no operand points into it, and no patch has it. */
bool span_is_free(const struct function_span *span, uint32_t at, uint32_t length);

/* The proven instruction that ends at `at`. */
bool span_previous(const struct function_span *span, uint32_t at, uint32_t *previous);

/*
 * Reads the first `size` bytes straight through. If every byte belongs to an instruction and every branch lands on one,
 * sets MARK_SWEPT, proves the blocks that show themselves to be code, and returns true.
 */
bool span_sweep(struct function_span *span, uint32_t size);
