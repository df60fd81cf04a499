/*
 * Turns the system call sites of one executable mapping into jumps to trampolines.
 *
 * The rewriter makes no system call: its user supplies the memory and changes its protection. It may use vector
 * registers. Whatever it leaves unpatched stays on the trap, so leaving a site alone is always correct.
 *
 * A trampoline enters the dispatcher with the stack, the flags and the registers as they were at the site, but for the
 * two. On x86-64 these are the two that the system call instruction destroys: rcx holds the address just after the
 * site, where the dispatcher returns, and r11 is free. arch/risc/trampoline.h has the other CPUs' way.
 */
#pragma once

#include "base/arena.h"
#include "base/elf/elf_file.h"

/* Part of a file, mapped where it will run. All `size` bytes are readable. */
struct code {
	const struct elf_file *file;
	uint64_t offset; /* in the file */
	uint8_t *start;
	size_t size;
	const struct cpu *cpu; /* a file for another has no sites */
};

enum translation_kind {
	TRANSLATION_PLAIN,
	TRANSLATION_SAVING,    /* it writes to the program's stack, and so may fault */
	TRANSLATION_BORROWING, /* the registers that it has borrowed are on the stack */
	TRANSLATION_RETURNING, /* the same, after the call */
};

/* A thread that stands in [start, start + size), in a trampoline or on the way to one, would natively be at `native`.
 */
struct translation {
	uintptr_t start;
	uintptr_t native;
	uint32_t size;
	uint8_t kind; /* enum translation_kind */
};

/* Where trampolines lead. */
struct rewrite_target {
	uintptr_t dispatcher;
	/* True if call `number` always returns *result: a site that loads this number then needs no dispatcher. */
	bool (*constant_result)(uint32_t number, int64_t *result);
};

/* How a site reaches the dispatcher. */
enum site_route {
	ROUTE_UNPROVEN,         /* by the trap: it reads as an instruction, but nothing shows that it is code */
	ROUTE_NO_ROOM,          /* by the trap: there is no place for a jump */
	ROUTE_RESTORER,         /* by the trap: unwinders know a signal frame by these bytes */
	ROUTE_TEXT_RELOCATIONS, /* by the trap: the loader writes to this code */
	ROUTE_OUT_OF_REACH,     /* by the trap: a jump cannot reach past either end of the file */
	ROUTE_NO_STACK,         /* by the trap: a thread ends here, and may have given its stack away */
	ROUTE_JUMP,             /* the site, or an instruction on the only known way to it, becomes a jump */
	ROUTE_HOP,              /* the site becomes a short jump to a long one */
	ROUTE_PARTIAL,          /* as ROUTE_JUMP, but another known way to the site ends in the trap */
};

struct site {
	uint32_t offset; /* from the start of the code */
	uint8_t route;   /* enum site_route */
};

/* Where trampolines lie. */
struct island {
	size_t size;         /* 0 if it is not needed */
	uintptr_t low, high; /* the whole of it must lie between these */
	uint8_t *start;      /* the user sets it, to zeroed memory */
};

enum {
	NEAR_FILE,  /* below it if there is room */
	ABOVE_FILE, /* for the sites that cannot reach below it */
	FOR_RELAYS, /* for those that reach neither, and go by a relay in the code's own mapping */
	ISLAND_LIMIT,
};

struct bounds {
	uintptr_t start, end;
};

struct rewrite {
	size_t found;       /* sites */
	size_t patched;     /* those that get a trampoline */
	uintptr_t *resumes; /* the address just after each patched site, ascending; whole after rewrite_emit() */
	uintptr_t *returns; /* for each of those, where the dispatcher returns to; filled by rewrite_emit() */

	struct island islands[ISLAND_LIMIT];
	struct bounds relayed; /* takes in every relay and its site */

	struct translation *translations; /* the user gives the room, and rewrite_emit() fills it, ascending */
	size_t translation_count;         /* an upper bound until then */

	struct site *sites; /* `found` of them, ascending */

	const struct cpu *cpu;
	uint8_t *code;
	size_t code_size;
	struct patch *patches; /* the CPU's own */
};

/* The scratch memory that is enough for the code; most of it is never touched. */
size_t rewrite_scratch_size(const struct code *code);

/* Finds the sites and decides how to patch each. 0 or -ENOMEM. The arrays live in `scratch`. */
MUST_CHECK int rewrite_list_patches(struct rewrite *rewrite, const struct code *code, struct arena *scratch);

/*
 * A plan can be packed before it is emitted, and unpacked for the same part of the same file at another address. The
 * size is 0 for one that is not worth it or cannot be. The bytes are aligned to 8. Unpacking gives 0 or -ENOMEM.
 */
size_t rewrite_packed_size(const struct rewrite *rewrite);
void rewrite_pack(const struct rewrite *rewrite, void *bytes);
MUST_CHECK int rewrite_unpack(struct rewrite *rewrite, const struct code *code, struct arena *scratch,
                              const void *bytes);

/* Writes the trampolines where they will run. The sites of an island that has no start no longer count as patched. */
void rewrite_emit(struct rewrite *rewrite, const struct rewrite_target *target);

/*
 * Patches the code, which must now be writable. All the edits that serve one site lie within one page, so a page that
 * falls back to the file's bytes leaves the others correct. It is the page of the site's first byte.
 * A relay is the exception: it lies in another page, which holds no site.
 */
void rewrite_apply(const struct rewrite *rewrite);
