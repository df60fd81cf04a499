/*
 * Finds the function around each of many addresses at once, from the unwind tables, Go's table, the symbols or the
 * sections. The rewriter needs it for a place before each address that is known to start an instruction.
 */
#pragma once

#include "base/elf/elf_file.h"

struct function_bounds {
	uint64_t address;
	/*
	 * The nearest function that starts at or before the address. If a code section starts nearer, both are the
	 * section's start. If nothing is known, both are 0.
	 */
	uint64_t start, end;
	uint64_t limit; /* where the next function or section starts, or UINT64_MAX */
	bool is_function;
	bool in_code_section; /* looked up only for an address outside its function */
};

/* glibc ends the unwind entry of clone() just before its system call, so a function's end counts as inside it. */
static inline bool function_holds_address(const struct function_bounds *each)
{
	return each->is_function && each->address <= each->end;
}

/*
 * The caller sets each `address`, in ascending order, and this fills in the other fields. It reads the cheapest tables
 * first, and stops once every address lies in a function.
 */
void function_bounds_find(const struct elf_file *file, struct function_bounds *bounds, size_t count);
