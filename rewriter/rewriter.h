/*
 * The rewriter turns the system call instructions (sites) of one executable mapping into jumps to trampolines. Its
 * caller takes three steps: rewrite_list_patches() finds the sites and makes a patch list, rewrite_emit() writes the
 * trampolines into islands (mappings near the code), and rewrite_apply() patches the code.
 *
 * The rewriter makes no system call: its caller supplies the memory and changes its protection. It may use vector
 * registers. A site that it leaves unpatched is caught by the seccomp trap, so leaving a site alone is always correct.
 *
 * A trampoline enters the dispatcher with the stack, the flags and all but two registers as they were at the site. On
 * x86-64 those two are the ones that `syscall` destroys anyway: rcx holds the address just after the site, to which the
 * dispatcher returns, and r11 is free. arch/risc/trampoline.h describes AArch64 and RISC-V.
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
	const struct cpu *cpu;  /* a file built for a different CPU has no sites */
	size_t first_candidate; /* the search starts here: 0, or what rewrite_first_candidate() returned */
	uint64_t empty_parts;   /* a bit for each part that is not searched; a wrong bit leaves sites on the trap */
};

/* Code is divided into this many parts of whole pages. The last ones may be short, or lie beyond its end. */
#define CODE_PARTS 64

static inline size_t code_part_size(size_t code_size)
{
	return align_up(code_size / CODE_PARTS + 1, 4096);
}

/* What a stretch of a trampoline does with the two registers that AArch64's and RISC-V's trampolines borrow. */
enum translation_kind {
	TRANSLATION_PLAIN,
	TRANSLATION_SAVING,    /* saves them on the program's stack, and so may fault */
	TRANSLATION_BORROWING, /* uses them; the program's values are on the stack */
	TRANSLATION_RETURNING, /* the same, but the call has been made */
};

/*
 * Translates a program counter back to the unpatched code. A thread that is interrupted in [start, start + size), in a
 * trampoline or in a jump on the way to one, would be at `native` without rewriting. That is the address which the
 * program's signal handlers see.
 */
struct translation {
	uintptr_t start;
	uintptr_t native;
	uint32_t size;
	uint8_t kind; /* enum translation_kind */
};

/* What the trampolines jump to, and which calls they can answer by themselves. */
struct rewrite_target {
	uintptr_t dispatcher;
	/* True if call `number` always returns *result: a site that loads this number then needs no dispatcher. */
	bool (*constant_result)(uint32_t number, int64_t *result);
};

/* How a site reaches the dispatcher. */
enum site_route {
	ROUTE_UNPROVEN,         /* by the trap: it reads as an instruction, but nothing shows that it is code */
	ROUTE_NO_ROOM,          /* by the trap: there is no place for a jump, or none is chosen yet */
	ROUTE_RESTORER,         /* by the trap: unwinders recognise a signal frame by these bytes */
	ROUTE_TEXT_RELOCATIONS, /* by the trap: the loader writes to this code */
	ROUTE_OUT_OF_REACH,     /* by the trap: no island at either end of the file is within reach */
	ROUTE_NO_STACK,         /* by the trap: a thread ends here, and may have given its stack away */
	ROUTE_JUMP,             /* the site, or an instruction on the only known way to it, becomes a jump */
	ROUTE_HOP,              /* the site becomes a short jump to a long one */
	ROUTE_PARTIAL,          /* as ROUTE_JUMP, but another known way to the site ends in the trap */
};

struct site {
	uint32_t offset; /* from the start of the code */
	uint8_t route;   /* enum site_route */
};

/* An island: a mapping that holds trampolines, near enough to the code for jumps between the two to reach. */
struct island {
	size_t size;         /* 0 if it is not needed */
	uintptr_t low, high; /* the whole island must lie between these addresses */
	uint8_t *start;      /* the caller points it at zeroed memory */
};

enum {
	/* Indexes in rewrite->islands. x86-64 needs only the first. */
	NEAR_FILE,  /* below the file, if those addresses are free */
	ABOVE_FILE, /* for the sites that cannot reach below the file */
	FOR_RELAYS, /* for sites that reach neither, and jump by way of a relay in the code's mapping */
	ISLAND_LIMIT,
};

struct bounds {
	uintptr_t start, end;
};

/* The patch list of one mapping, and what is made from it. */
struct rewrite {
	size_t found;       /* the number of sites */
	size_t patched;     /* how many of them get a trampoline */
	uintptr_t *resumes; /* the address after each patched site, ascending; complete after rewrite_emit() */
	uintptr_t *returns; /* for each of those, where the dispatcher returns to; filled by rewrite_emit() */

	struct island islands[ISLAND_LIMIT];
	struct bounds relayed; /* the addresses that cover every relay and its site */

	/* The caller allocates this array, and rewrite_emit() fills it in ascending order. */
	struct translation *translations;
	size_t translation_count; /* an upper bound before rewrite_emit() */

	struct site *sites; /* `found` of them, ascending; NULL in a list that was unpacked */

	const struct cpu *cpu;
	uint8_t *code;
	size_t code_size;
	struct patch *patches; /* each CPU's patch.h defines the type */
};

/*
 * The offset from code->start of the first bytes that may be a site, or code->size if there are none, as in most
 * libraries. This needs no memory, and of code->file only the ELF and program headers.
 */
size_t rewrite_first_candidate(const struct code *code);

/*
 * Whether bytes that may be a site start in bytes[from, to). It reads up to SEARCH_MARGIN bytes on either side of that
 * range, but only within the `size` bytes. `from` is a multiple of 4.
 */
#define SEARCH_MARGIN 64UL
bool rewrite_has_candidate(const struct cpu *cpu, const uint8_t *bytes, size_t size, size_t from, size_t to);

/* How much scratch memory rewrite_list_patches() needs for this code. Most of it is never touched. */
size_t rewrite_scratch_size(const struct code *code);

/* Finds the sites and decides how to patch each. Returns 0 or -ENOMEM. The arrays in `rewrite` live in `scratch`. */
MUST_CHECK int rewrite_list_patches(struct rewrite *rewrite, const struct code *code, struct arena *scratch);

/*
 * A patch list can be packed into bytes before rewrite_emit(), and unpacked for the same part of the same file at
 * another address. rewrite_packed_size() is 0 for a list that is empty or cannot be packed. `bytes` must be aligned to
 * 8. rewrite_unpack() returns 0 or -ENOMEM.
 */
size_t rewrite_packed_size(const struct rewrite *rewrite);
void rewrite_pack(const struct rewrite *rewrite, void *bytes);
MUST_CHECK int rewrite_unpack(struct rewrite *rewrite, const struct code *code, struct arena *scratch,
                              const void *bytes);

/* Writes the trampolines into the islands. If the caller left an island's `start` NULL, its sites are not patched. */
void rewrite_emit(struct rewrite *rewrite, const struct rewrite_target *target);

/*
 * Patches the code, which must now be writable. All the edits for one site lie in the page of the site's first byte, so
 * any page can revert to the file's bytes and leave the others correct. A relay is the exception: it lies in another
 * page, which holds no site.
 */
void rewrite_apply(const struct rewrite *rewrite);
