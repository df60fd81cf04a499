/*
 * The trampolines of AArch64 and RISC-V. Their system call instruction is as long as a jump, so only the site itself is
 * replaced, and every branch to it still works. Unlike x86-64's, it destroys no register, so a trampoline borrows two:
 *
 *	      save both registers, BORROWED_DEPTH bytes below the stack pointer
 *	      if the call has a constant result: set the result, and go to tail (this step is the "fold")
 *	      jump to the dispatcher, with the address of tail in the second register
 *	tail: reload both registers, and jump to the instruction after the site
 *
 * A site that cannot reach an island jumps to a relay, in unused bytes of the site's mapping. The relay saves and
 * reloads the two registers, and in between uses the first for a long jump to the rest of the trampoline and back.
 */
#pragma once

/*
 * How far below the stack pointer the borrowed registers are saved. The first 32 bytes are left alone, because Go keeps
 * a frame pointer there, and four words for a new thread.
 */
#define BORROWED_DEPTH 48

#ifndef __ASSEMBLER__
#include "rewriter/cpu.h"

enum {
	WORD_SIZE = 4, /* of the system call, and of every instruction in a trampoline */
	RISC_PATCH_SIZE = 24,
	RISC_PATCH_TRANSLATIONS = 5,
	LONG_REACH = 0x7fff0000,
};

/* One CPU's encodings of the parts of a trampoline, and its limits. */
struct trampoline_form {
	uint32_t system_call;
	uint32_t reach; /* how far one jump instruction reaches, in either direction */
	uint32_t largest_page;
	uint32_t low_room; /* how far an island may reach below the lowest address at which programs are linked */
	uint8_t alignment; /* of instructions */

	/* Whether the instruction loads a small constant into the register that holds the call's number. */
	bool (*loads_number)(const uint8_t *bytes, size_t length, uint32_t *number);
	uint32_t (*jump)(int32_t distance);

	uint8_t save_words, fold_words, dispatch_words, long_jump_words;
	uint32_t save[2], load[2];
	/*
	 * Writes the code that sets a constant result if the call's number is `number`. For any other number that code
	 * skips to the second word after its end. Only its last instruction writes the result register.
	 */
	void (*fold)(uint32_t *words, uint32_t number, int32_t result);
	void (*dispatch)(uint32_t *words, uintptr_t dispatcher);
	/* Writes a jump of up to LONG_REACH in either direction, through the first borrowed register. */
	void (*long_jump)(uint32_t *words, uintptr_t from, uintptr_t to);
};

static inline uint32_t word_at(const uint8_t *bytes)
{
	return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

/* `count` bits of an instruction, from bit `low` up. */
static inline uint32_t bits(uint32_t word, unsigned low, unsigned count)
{
	return word >> low & ((1U << count) - 1);
}

static inline int32_t signed_bits(uint32_t word, unsigned low, unsigned count)
{
	return (int32_t)(word << (32 - low - count)) >> (32 - count);
}

/*
 * Sets the instruction's target. These CPUs count a distance from the start of the instruction and struct instruction
 * from its end, so `length` must already be set.
 */
static inline void instruction_refers(struct instruction *instruction, enum flow flow, enum reference reference,
                                      int64_t distance)
{
	instruction->flow = flow;
	instruction->reference = reference;
	instruction->displacement = (int32_t)(distance - instruction->length);
}

/* For struct cpu. */
size_t risc_search(const struct cpu *cpu, const uint8_t *code, size_t size, uint32_t *offsets, size_t limit);
void risc_mark_far_targets(const struct cpu *cpu, const uint8_t *code, size_t size, uint8_t *bitmap);
void risc_choose_patches(struct rewrite *rewrite, struct function_span *span, struct site *sites, size_t count);
void risc_assign_islands(struct rewrite *rewrite, const struct elf_file *file, uintptr_t bias);
void risc_emit(struct rewrite *rewrite, const struct rewrite_target *target);
void risc_apply(const struct rewrite *rewrite);

#define RISC_CPU(trampoline_form)                                                                                      \
	.form = (trampoline_form), .search = risc_search, .mark_far_targets = risc_mark_far_targets,                   \
	.patch_size = RISC_PATCH_SIZE, .choose_patches = risc_choose_patches, .assign_islands = risc_assign_islands,   \
	.emit = risc_emit, .apply = risc_apply
#endif
