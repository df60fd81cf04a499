/*
 * Keeps track of the program's code as it is mapped and unmapped, and has it rewritten. The rest of the runtime reports
 * changes to the mappings through this header, and looks objects up through objects.h. Hold objects_lock() for every
 * function but code_start() and patch_is_site().
 */
#pragma once

#include "rewriter/rewriter.h"
#include "sandboxd/runtime/code/objects.h"

#include <sys/stat.h>

/* An object, with the islands and tables that the runtime has made for it. */
struct loaded {
	struct object object;
	size_t names_size;
	uint32_t range_count; /* how many code ranges of it are still mapped */
	int protection;       /* as it was mapped */

	struct elf_file file; /* the view of the file; `bytes` is NULL while there is none */
	uint64_t device, inode;

	struct island islands[ISLAND_LIMIT];
	struct bounds relayed; /* the pages that cover the relays and their sites; empty once those are retired */
	uintptr_t *resumes, *returns;
	size_t resume_count;
	struct translation *translations;
	size_t translation_count, translations_size;
};

/* How many sites have been found and patched since the last exec. */
extern struct site_counts {
	uint64_t found, patched;
} code_sites;

/* The pool of guards/caller_bitmap.h. The fast lane reads it too. */
extern uint32_t *caller_bitmap;

/* Sets up the caller bitmap, and page zero under --rewrite zpoline. Returns 0 or a negative errno. */
MUST_CHECK int code_start(void);

struct code_file {
	int fd;
	struct stat status;
	const char *path; /* what name_for_rules() gives for it, or NULL if that has not been asked */
};

/*
 * Registers a new executable mapping of a file, and rewrites it if it is private and read-only. Returns NULL if memory
 * is short or the file is not a regular one.
 */
struct loaded *code_add(const struct code_file *source, uintptr_t start, size_t size, uint64_t offset, int protection,
                        bool is_private);
/* Registers the vDSO, whose mapping is a whole ELF file. It is not rewritten, so its sites stay on the trap. */
void code_add_vdso(const char *name, const void *bytes, size_t size);

/*
 * Says which object is the dynamic loader. In musl the loader is also the C library, so its calls count as the loader's
 * only during start-up: if `until` is not 0, that ends when code_protected() reports an mprotect of that address.
 */
void code_set_loader(struct loaded *loaded, uintptr_t until);
void code_protected(uintptr_t start, size_t size);

enum overlap {
	OVERLAP_NOTHING,
	OVERLAP_CODE,
	OVERLAP_ISLAND,
};

enum overlap code_overlap(uintptr_t start, size_t size);
/* Whether every byte of the range is the code of some object. */
bool code_covers(uintptr_t start, size_t size);

/* The first page of the range that holds a relay in use, or 0. */
uintptr_t code_relay_page(uintptr_t start, size_t size);
/*
 * Call this before the program unmaps, replaces or moves the range, or makes it writable. It retires the relays that
 * depend on the range.
 */
void code_will_change(uintptr_t start, size_t size);
/* Forgets the range, which has been unmapped or no longer holds the file's code. */
void code_remove(uintptr_t start, size_t size);
/* Reverts the range to the file's unpatched bytes, before the program changes or moves it. */
void code_restore(uintptr_t start, size_t size);
/*
 * The program has replaced the range with other pages. They may be a copy of the patched code, as when code is moved to
 * huge pages, so the trampolines stay until the range is unmapped.
 */
void code_give_up(uintptr_t start, size_t size);

/* The translation for an address in a trampoline. Any other address translates to itself, as TRANSLATION_PLAIN. */
struct translation code_translation(uintptr_t address);

/* Frees an object of which no code is mapped any more. */
void code_destroy(struct loaded *loaded);
/* Advances objects_generation(). */
void code_next_generation(void);

/* Rewrites the object's code. After any failure, its sites stay on the trap. */
void patch_object(struct loaded *loaded, const struct code *code, const struct code_file *file);
/* Removes the sites in [start, end) from the caller bitmap. */
void patch_forget_sites(const struct loaded *loaded, uintptr_t start, uintptr_t end);
/*
 * Reverts the patched pages in [start, end) to the file's bytes. With `is_copy` the pages are no longer the file's, so
 * they are only marked as not to be reverted later.
 */
void patch_undo(struct loaded *loaded, uintptr_t start, uintptr_t end, bool is_copy);
/* Puts the sites that use a relay back on the trap, along with every other site in their pages. */
void patch_retire_relays(struct loaded *loaded);
/* Frees the object's islands and tables. */
void patch_release(struct loaded *loaded);
/* Whether the address is just after a rewritten site. Needs no lock. */
bool patch_is_site(uintptr_t resume);
/*
 * Adds to the caller bitmap the return address of a stub that the runtime made, such as a hook's, so that the stub may
 * enter the dispatcher. Returns 0 or a negative errno. patch_expel() removes the address again.
 */
MUST_CHECK int patch_admit(uintptr_t resume);
void patch_expel(uintptr_t resume);
