/*
 * What the rewriter needs to know about a CPU: how to decode its instructions, find its sites and patch them. Each
 * CPU's folder under arch/ supplies one struct cpu. All of them build on any host, since `detox scan` reads the
 * binaries of every CPU.
 */
#pragma once

#include "rewriter/rewriter.h"

/* Where control goes after an instruction. */
enum flow {
	FLOW_NEXT,
	FLOW_BRANCH, /* to its target, or to the next instruction */
	FLOW_JUMP,   /* to its target */
	FLOW_CALL,   /* to its target if it has one, and perhaps back */
	FLOW_SYSTEM_CALL,
	FLOW_END, /* a return, an indirect jump or a halt */
};

/* What an instruction's PC-relative displacement points to. */
enum reference {
	REFERS_NOWHERE,
	REFERS_NEAR,    /* code, by a displacement so short that data can easily pass for such a branch */
	REFERS_FAR,     /* code, by one so long that random data hardly ever points into the mapping */
	REFERS_OPERAND, /* memory that the instruction reads, writes or takes the address of */
};

struct instruction {
	int32_t displacement; /* from the end of the instruction */
	uint8_t displacement_at;
	uint8_t length;
	uint8_t flow;      /* enum flow */
	uint8_t reference; /* enum reference */
	bool is_movable;   /* behaves the same at another address, once its displacement is adjusted */
};

enum {
	INSTRUCTION_LIMIT = 15
};

struct function_span;

struct cpu {
	uint16_t elf_machine;

	/* False if the bytes are not a valid instruction, or if it is longer than `available`. */
	bool (*decode)(struct instruction *instruction, const uint8_t *bytes, size_t available);
	/*
	 * Optional fast path for common instructions that have no PC-relative displacement and fall through to the
	 * next. Returns the length, or 0 to leave the instruction to decode(), which is always allowed.
	 * INSTRUCTION_LIMIT bytes must be readable.
	 */
	size_t (*plain_length)(const uint8_t *bytes);
	/*
	 * Optional fast path: does what span_follow() would from `start`, for as long as the instructions are common
	 * ones. Returns the offset at which it stopped.
	 */
	uint32_t (*follow_fast)(struct function_span *span, uint32_t start);
	/* Whether the instruction is one of those that assemblers pad with. */
	bool (*is_padding)(const uint8_t *bytes, size_t length);

	/*
	 * Stores the offsets at which the bytes of a system call instruction occur, ascending and at most `limit`.
	 * Returns how many.
	 */
	size_t (*search)(const struct cpu *cpu, const uint8_t *code, size_t size, uint32_t *offsets, size_t limit);
	/*
	 * Optional: drops each offset that the bytes before it show to lie inside an instruction. Returns the new
	 * count.
	 */
	size_t (*drop_false_matches)(const uint8_t *code, size_t size, uint32_t *offsets, size_t count);
	/* Sets a bit in `bitmap` for each offset that is the target of bytes which look like a far call or jump. */
	void (*mark_far_targets)(const struct cpu *cpu, const uint8_t *code, size_t size, uint8_t *bitmap);

	size_t patch_size; /* the scratch memory that one element of rewrite->patches takes */

	/* Chooses a route for each of the span's sites that is still ROUTE_NO_ROOM, and adds its patch to `rewrite`. */
	void (*choose_patches)(struct rewrite *rewrite, struct function_span *span, struct site *sites, size_t count);
	/* Optional: assigns each patch to an island, once all patches are known. `bias` is the file's load bias. */
	void (*assign_islands)(struct rewrite *rewrite, const struct elf_file *file, uintptr_t bias);
	/* For rewrite_emit() and rewrite_apply(). */
	void (*emit)(struct rewrite *rewrite, const struct rewrite_target *target);
	void (*apply)(const struct rewrite *rewrite);

	/*
	 * For rewrite_pack() and rewrite_unpack(). unpack() also fills in rewrite->resumes. The size is 0 for a CPU
	 * that has neither function.
	 */
	size_t packed_patch_size;
	void (*pack)(const struct rewrite *rewrite, uint8_t *bytes);
	void (*unpack)(struct rewrite *rewrite, const uint8_t *bytes);

	const struct trampoline_form *form; /* for the code in arch/risc/ */
};

extern const struct cpu cpu_x86_64, cpu_aarch64, cpu_riscv64;
