/*
 * Keeps track of the program's code as it is mapped and unmapped, and has it rewritten. It implements objects.h, and
 * all of it but code_start() needs objects_lock().
 */
#pragma once

#include "rewriter/rewriter.h"
#include "sandboxd/runtime/code/objects.h"

#include <sys/stat.h>

/* An object, and what the runtime has made for it. */
struct loaded {
	struct object object;
	size_t names_size;
	uint32_t range_count; /* how many pieces of it are still mapped */
	int protection;       /* as it was mapped */

	struct elf_file file; /* has no bytes while the file is not mapped */
	uint64_t device, inode;

	struct island islands[ISLAND_LIMIT];
	struct bounds relayed; /* whole pages; empty once the relays are retired */
	uintptr_t *resumes, *returns;
	size_t resume_count;
	struct translation *translations;
	size_t translation_count, translations_size;
};

/* How many sites have been found and patched since the last exec. */
extern struct site_counts {
	uint64_t found, patched;
} code_sites;

/* 0 or a negative errno. */
MUST_CHECK int code_start(void);

/* A new executable mapping of a file. It is rewritten if it is private and read-only. NULL if memory is short. */
struct loaded *code_add(int fd, uintptr_t start, size_t size, uint64_t offset, int protection, bool is_private);
/* Code that is its own file, and stays on the trap: the vDSO. */
void code_add_vdso(const char *name, const void *bytes, size_t size);

/* Names the dynamic loader. If `until` is not 0, it is the loader only until code_protected() covers that address. */
void code_set_loader(struct loaded *loaded, uintptr_t until);
void code_protected(uintptr_t start, size_t size);

enum overlap {
	OVERLAP_NOTHING,
	OVERLAP_CODE,
	OVERLAP_ISLAND,
};

enum overlap code_overlap(uintptr_t start, size_t size);
/* Whether all of the range is objects' code. */
bool code_covers(uintptr_t start, size_t size);

/* The first page of the range that holds a relay in use, or 0. */
uintptr_t code_relay_page(uintptr_t start, size_t size);
/* Before the program unmaps, replaces or moves the range, or makes it writable. */
void code_will_change(uintptr_t start, size_t size);
/* The range is gone, or is no longer the file's code. */
void code_remove(uintptr_t start, size_t size);
/* Gives the range the file's own bytes again, before the program changes or moves it. */
void code_restore(uintptr_t start, size_t size);
/* The range now holds the program's own pages. They may be a copy of the patched code, as when it is moved to huge
 * pages, so its trampolines stay until the range is unmapped. */
void code_give_up(uintptr_t start, size_t size);

/* Where a thread that stands in a trampoline would natively be; any other address is plain, and stands for itself. */
struct translation code_translation(uintptr_t address);

/* In patch.c. */
void patch_object(struct loaded *loaded, const struct code *code, const struct stat *file);
void patch_forget_sites(const struct loaded *loaded, uintptr_t start, uintptr_t end);
void patch_undo(struct loaded *loaded, uintptr_t start, uintptr_t end, bool is_copy);
/* Puts the sites that go by a relay back on the trap, and with them all else that was patched in their pages. */
void patch_retire_relays(struct loaded *loaded);
void patch_release(struct loaded *loaded);
/* Whether the address is just after a rewritten site. Needs no lock. */
bool patch_is_site(uintptr_t resume);
/* Lets a site that was written by hand enter the dispatcher. 0 or a negative errno. */
MUST_CHECK int patch_admit(uintptr_t resume);
void patch_expel(uintptr_t resume);
