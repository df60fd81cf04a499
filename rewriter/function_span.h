/*
 * A span is one function and the bytes after it, up to the next function. The rewriter decodes one span at a time, and
 * marks what it has proven about each byte. Offsets named `at` count from the span's start.
 *
 * An instruction is proven if control can flow to it from the start of a function, or from a block that the linear
 * sweep has shown to be code. Only proven instructions are ever patched, because patching data would corrupt it.
 */
#pragma once

#include "rewriter/cpu.h"

/* No larger function is decoded. */
#define SPAN_LIMIT ((size_t)1 << 20)

enum mark {
	MARK_LENGTH = 0x0f,     /* the length of the proven instruction that starts here, or 0 */
	MARK_JOIN = 0x10,       /* control arrives here other than from the instruction before */
	MARK_REFERENCED = 0x20, /* an operand points at this byte, so it may be data */
	MARK_SWEPT = 0x40,      /* the linear sweep found that an instruction starts here */
	MARK_TAKEN = 0x80,      /* a patch overwrites the instruction that starts here */
};

/* The code of one segment. */
struct text_range {
	const struct cpu *cpu;
	const uint8_t *bytes;
	size_t size;
	uint64_t address;
	uint64_t entry;       /* the offset of the file's entry point, if it is here */
	uint8_t *far_targets; /* a bit for each byte of code, set by mark_far_targets(); or NULL */
	bool far_targets_known;
};

struct function_span {
	struct text_range *text;
	const uint8_t *bytes;
	uint32_t size;
	uint32_t function_size; /* 0 if the span starts with no function, or with one of unknown size */
	uint8_t *marks;         /* enum mark, for each byte */
	uint32_t *pending;      /* branch targets that are yet to be followed; holds up to `size` */
	uint32_t pending_count;
	bool is_broken; /* control flowed into an invalid instruction, so nothing in the span is trusted */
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

/* Notes that a branch leads to `at`. Each byte is queued only once, so `pending` cannot overflow. */
static inline void span_join(struct function_span *span, uint32_t at)
{
	if (!(span->marks[at] & MARK_JOIN))
		span->pending[span->pending_count++] = at;
	span->marks[at] |= MARK_JOIN;
}

/* Marks as proven every instruction that control can reach from `root`, which must be known to be code. */
void span_follow(struct function_span *span, uint32_t root);

/* Whether the byte lies inside a proven instruction that starts earlier. */
bool span_is_inside(const struct function_span *span, uint32_t at);

/*
 * Whether the instruction at `at` may be overwritten: no other instruction shares a byte with it, no operand points
 * into it, and no other patch has taken it.
 */
bool span_is_free(const struct function_span *span, uint32_t at, uint32_t length);

/* Finds the proven instruction that ends at `at`. False if there is none. */
bool span_previous(const struct function_span *span, uint32_t at, uint32_t *previous);

/*
 * Decodes the first `size` bytes one instruction after another. If every byte belongs to an instruction and every
 * branch lands on the start of one, it sets MARK_SWEPT, proves the blocks that have further evidence of being code (see
 * linear_sweep.c), and returns true.
 */
bool span_sweep(struct function_span *span, uint32_t size);
