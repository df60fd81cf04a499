/* Finds, for many addresses at once, the nearest place before each that is known to start an instruction. */
#pragma once

#include "base/elf/elf_file.h"

struct function_bounds {
	uint64_t address;
	/* The nearest function that starts at or before the address. Where a section of code starts nearer, both are
	 * that start; where nothing is known, both are 0. */
	uint64_t start, end;
	uint64_t limit; /* where the next function or section starts, or UINT64_MAX */
	bool is_function;
	bool in_code_section; /* looked up only for an address outside its function */
};

/* glibc ends the unwind description of clone() just before its system call, so the end counts as inside. */
static inline bool function_holds_address(const struct function_bounds *each)
{
	return each->is_function && each->address <= each->end;
}

/* Fills in all but `address`, which ascends. It reads the cheapest tables first, and no more than it needs. */
void function_bounds_find(const struct elf_file *file, struct function_bounds *bounds, size_t count);
