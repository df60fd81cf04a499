/* The functions that a file names, in .dynsym, .symtab and Go's own table. Addresses are link-time addresses. */
#pragma once

#include "base/elf/elf_file.h"

struct symbol {
	uint64_t start, end; /* equal if assembly code left the size out */
	struct cursor name;  /* from its first byte to the end of the string table */
	bool is_global;
	bool is_indirect; /* an IFUNC: the code here returns the function's address */
};

/* Walks over the function symbols of .dynsym and .symtab. Set `file` and zero the rest. */
struct symbol_walk {
	const struct elf_file *file;
	unsigned tables_opened;
	struct cursor entries, strings;
};

/* Moves on to the next symbol table, for callers that read `entries` themselves. symbols_next() does this by itself. */
bool symbols_open(struct symbol_walk *walk);
bool symbols_next(struct symbol_walk *walk, struct symbol *symbol);

/*
 * The function that holds an address, under the plainest of its aliases. Here `name` ends with the name, and has no
 * version.
 */
bool symbol_at(const struct elf_file *file, uint64_t address, struct symbol *symbol);

/* Whether any name of the function that holds an address is `name`, in any version or as a compiler's clone of it. */
bool symbol_names(const struct elf_file *file, uint64_t address, const char *name);

/* Whether .dynsym or .symtab has a function of this name. */
bool symbol_exists(const struct elf_file *file, const char *name);
