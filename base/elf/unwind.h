/*
 * Interprets DWARF call frame information: from the registers in a function, it finds those in its caller. A column is
 * a register, by DWARF's number for it.
 */
#pragma once

#include "base/elf/elf_file.h"

/*
 * Enough for the general registers and the return address of every supported CPU. Rules for other columns are dropped.
 */
enum {
	UNWIND_COLUMNS = 33
};

/* CFA, the canonical frame address, is the stack pointer as it was before the call. */
enum unwind_kind {
	UNWIND_UNCHANGED,
	UNWIND_UNDEFINED,
	UNWIND_AT_OFFSET,     /* saved at CFA + offset */
	UNWIND_IS_OFFSET,     /* CFA + offset itself */
	UNWIND_IS_REGISTER,   /* `column` + offset */
	UNWIND_AT_EXPRESSION, /* saved where the expression says */
	UNWIND_IS_EXPRESSION,
};

struct unwind_rule {
	uint8_t kind; /* enum unwind_kind */
	uint8_t column;
	uint32_t expression_size;
	union {
		int64_t offset;
		const uint8_t *expression; /* in the file */
	};
};

/* The rules in force at one address. */
struct unwind_row {
	struct unwind_rule cfa;
	struct unwind_rule columns[UNWIND_COLUMNS];
	uint8_t return_column;
	bool is_signal_frame;
};

struct unwind_state {
	uint64_t values[UNWIND_COLUMNS];
	/*
	 * Every read of the stack goes through this, since the stack may be corrupt. False if the address is
	 * unreadable.
	 */
	bool (*read)(uint64_t address, void *copy, size_t size);
};

/* False if the file describes no such link-time address, or describes it wrongly. */
bool unwind_row_at(const struct elf_file *file, uint64_t address, struct unwind_row *row);

/* Turns the state into the caller's, whose instruction pointer is then in the row's return column. */
bool unwind_apply(const struct unwind_row *row, struct unwind_state *state, unsigned stack_column);

/* Evaluates a rule's DWARF expression. `first`, unless NULL, starts out on its stack. */
bool unwind_evaluate(const struct unwind_rule *rule, const struct unwind_state *state, const uint64_t *first,
                     uint64_t *result);
