/* What the rewriter needs of a CPU. Each folder of arch/ supplies this, and rewrite_emit() and rewrite_apply(). */
#pragma once

#include "rewriter/rewriter.h"

/* Where control goes after an instruction. */
enum flow {
	FLOW_NEXT,
	FLOW_BRANCH, /* to its target, or on */
	FLOW_JUMP,   /* to its target */
	FLOW_CALL,   /* to its target if it has one, and perhaps back */
	FLOW_SYSTEM_CALL,
	FLOW_END, /* a return, an indirect jump or a halt */
};

/* What the displacement of an instruction names. */
enum reference {
	REFERS_NOWHERE,
	REFERS_NEAR,    /* code, by a displacement so short that any data might look like it */
	REFERS_FAR,     /* code, by one so long that data hardly ever lands in the mapping */
	REFERS_OPERAND, /* something that it reads, writes or takes the address of */
};

struct instruction {
	int32_t displacement; /* from the end of the instruction */
	uint8_t displacement_at;
	uint8_t length;
	uint8_t flow;      /* enum flow */
	uint8_t reference; /* enum reference */
	bool is_movable;   /* does the same elsewhere, once its displacement is mended */
};

enum {
	INSTRUCTION_LIMIT = 15
};

extern const uint16_t cpu_elf_machine;

/* False if the bytes are no instruction, or are cut off. */
bool cpu_decode(struct instruction *instruction, const uint8_t *bytes, size_t available);

/*
 * A shortcut for common instructions that refer nowhere and go on to the next: the length, or 0 for any other, and for
 * as many of those as it likes. INSTRUCTION_LIMIT bytes must be readable.
 */
size_t cpu_plain_length(const uint8_t *bytes);

/* Whether the instruction is one of those that assemblers pad with. */
bool cpu_is_padding(const uint8_t *bytes, size_t length);

/* The offsets at which the bytes of a system call instruction stand, ascending. Returns how many, at most `limit`. */
size_t cpu_search(const uint8_t *code, size_t size, uint32_t *offsets, size_t limit);

/* Sets the bit of each offset that something which looks like a far call or jump leads to. */
void cpu_mark_far_targets(const uint8_t *code, size_t size, uint8_t *bitmap);

struct region;

/* The scratch memory that one element of rewrite->patches takes. */
extern const size_t cpu_patch_size;
/* At most this many detours serve one patch. */
extern const size_t cpu_patch_detours;

/* Routes those of a region's sites that are ROUTE_NO_ROOM so far, and adds their patches to `rewrite`. */
void cpu_plan_patches(struct rewrite *rewrite, struct region *region, struct site *sites, size_t count);
