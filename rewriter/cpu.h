/* What the rewriter needs of a CPU. Each CPU's directory supplies one struct cpu, and builds on any host. */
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

struct function_span;

struct cpu {
	uint16_t elf_machine;

	/* False if the bytes are no instruction, or are cut off. */
	bool (*decode)(struct instruction *instruction, const uint8_t *bytes, size_t available);
	/*
	 * NULL, or a shortcut for common instructions that refer nowhere and go on to the next: the length, or 0 for
	 * any other, and for as many of those as it likes. INSTRUCTION_LIMIT bytes must be readable.
	 */
	size_t (*plain_length)(const uint8_t *bytes);
	/* NULL, or does what span_follow() would for as long as the instructions are common. Gives where it stops. */
	uint32_t (*follow_fast)(struct function_span *span, uint32_t start);
	/* Whether the instruction is one of those that assemblers pad with. */
	bool (*is_padding)(const uint8_t *bytes, size_t length);

	/* The offsets at which the bytes of a system call instruction stand, ascending: at most `limit`. */
	size_t (*search)(const struct cpu *cpu, const uint8_t *code, size_t size, uint32_t *offsets, size_t limit);
	/* NULL, or drops those offsets that the bytes before them show to start no instruction. Gives the new count. */
	size_t (*drop_false_matches)(const uint8_t *code, size_t size, uint32_t *offsets, size_t count);
	/* Sets the bit of each offset that something which looks like a far call or jump leads to. */
	void (*mark_far_targets)(const struct cpu *cpu, const uint8_t *code, size_t size, uint8_t *bitmap);

	size_t patch_size; /* the scratch memory that one element of rewrite->patches takes */

	/* Routes those of a span's sites that are ROUTE_NO_ROOM so far, and adds their patches to `rewrite`. */
	void (*choose_patches)(struct rewrite *rewrite, struct function_span *span, struct site *sites, size_t count);
	/* NULL, or shares the patches out among the islands once all are known. `bias` is that of the file. */
	void (*assign_islands)(struct rewrite *rewrite, const struct elf_file *file, uintptr_t bias);
	/* For rewrite_emit() and rewrite_apply(). */
	void (*emit)(struct rewrite *rewrite, const struct rewrite_target *target);
	void (*apply)(const struct rewrite *rewrite);

	/* For rewrite_pack() and rewrite_unpack(), which also fills in the resumes. The size is 0 if a CPU has neither.
	 */
	size_t packed_patch_size;
	void (*pack)(const struct rewrite *rewrite, uint8_t *bytes);
	void (*unpack)(struct rewrite *rewrite, const uint8_t *bytes);

	const struct trampoline_form *form; /* for the code in arch/risc/ */
};

extern const struct cpu cpu_x86_64, cpu_aarch64, cpu_riscv64;
