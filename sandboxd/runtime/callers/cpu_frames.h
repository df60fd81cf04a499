/*
 * What a stack walk needs to know of a CPU. The terms are DWARF's: a column is a register, and a row says for one
 * instruction where the caller's registers are saved.
 */
#pragma once

#include "base/elf/unwind.h"
#include "sandboxd/runtime/cpu/call_maker.h"

extern const uint8_t cpu_stack_column;

/* Fills the columns with the program's registers at a call. */
void cpu_load_columns(uint64_t *values, const struct registers *registers);

/* The row of code whose return address lies `depth` bytes above the stack pointer, and that has saved nothing else. */
void cpu_plain_row(struct unwind_row *row, uint32_t depth);

/* Whether the code at this run-time address returns from a signal, and the row that holds there if so. */
bool cpu_is_restorer(uintptr_t address);
void cpu_signal_row(struct unwind_row *row);

/* Whether a call instruction ends at this link-time address. */
bool cpu_follows_call(const struct elf_file *file, uint64_t address);

/* For code without unwind information: finds the row from what the code will do before it returns. */
bool cpu_infer_row(const struct elf_file *file, uint64_t address, bool is_return, struct unwind_row *row);

/* Whether this return address follows an indirect call whose result is passed straight to another call. */
bool cpu_passes_result_on(const struct elf_file *file, uint64_t address);
