/* The table of functions (pclntab) that Go 1.18 and later put in every program, and that stripping leaves there. */
#pragma once

#include "base/elf/elf_file.h"

struct go_table {
	struct cursor functions, names, values;
	size_t count;
	uint64_t text; /* what the functions' offsets are relative to */
	uint8_t instruction_unit;
	uint8_t flags_offset;
};

struct go_function {
	uint64_t start, end; /* with the padding that follows */
	struct cursor name;  /* from its first byte to the end of the names */
	struct cursor stack_depths;
	bool is_outermost;    /* the top frame of a stack, which has no caller */
	bool switches_stacks; /* it writes the stack pointer, so go_stack_depth() is meaningless */
};

bool go_table_open(struct go_table *table, const struct elf_file *file);
bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function);

/* How far the stack pointer at `address` is below its value at the function's entry. */
bool go_stack_depth(const struct go_table *table, const struct go_function *function, uint64_t address,
                    uint32_t *depth);
