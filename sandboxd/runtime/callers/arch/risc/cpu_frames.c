/*
 * cpu_frames.h for AArch64 and RISC-V. A column is an index into struct registers, and a call leaves its return address
 * in the link register.
 */
#include "sandboxd/runtime/callers/cpu_frames.h"

#include "base_arch.h"
#include "sandboxd/runtime/callers/arch/risc/stack_effect.h"
#include "sandboxd/runtime/threads/program_memory.h"

#include <asm/unistd.h>

#define COLUMN_COUNT smaller(UNWIND_COLUMNS, sizeof(struct registers) / sizeof(uint64_t))

const uint8_t cpu_stack_column = REGISTER_SP;

void cpu_load_columns(uint64_t *values, const struct registers *registers)
{
	for (unsigned column = 0; column < COLUMN_COUNT; column++)
		values[column] = registers->x[column];
}

/* Only Go's tables give a depth, and Go saves the link register at the bottom of every frame. */
void cpu_plain_row(struct unwind_row *row, uint32_t depth)
{
	*row = (struct unwind_row){
	        .cfa = {.kind = UNWIND_IS_REGISTER, .column = REGISTER_SP, .offset = depth},
	        .columns[REGISTER_LINK] = {.kind = depth ? UNWIND_AT_OFFSET : UNWIND_UNCHANGED,
	                                   .offset = -(int64_t)depth},
	        .return_column = REGISTER_LINK,
	};
}

bool cpu_is_restorer(uintptr_t address)
{
	const struct trampoline_form *form = CPU_REWRITER.form;
	uint8_t code[2 * WORD_SIZE];
	uint32_t number;

	return program_read(code, address, sizeof code) == 0 && form->loads_number(code, WORD_SIZE, &number) &&
	       number == __NR_rt_sigreturn && word_at(code + WORD_SIZE) == form->system_call;
}

/* The signal handler's return has left the stack pointer at the siginfo, which the ucontext follows. */
void cpu_signal_row(struct unwind_row *row)
{
	*row = (struct unwind_row){
	        .cfa = {.kind = UNWIND_IS_REGISTER,
	                .column = REGISTER_SP,
	                .offset = sizeof(siginfo_t) + offsetof(struct context, registers)},
	        .return_column = REGISTER_PC,
	        .is_signal_frame = true,
	};
	for (unsigned column = 0; column < COLUMN_COUNT; column++)
		row->columns[column] = (struct unwind_rule){.kind = UNWIND_AT_OFFSET, .offset = 8L * column};
}

static bool is_call(const struct elf_file *file, uint64_t address, size_t size, struct instruction *instruction)
{
	struct cursor code = elf_bytes_at(file, address);

	return !code.failed && CPU_REWRITER.decode(instruction, code.at, smaller(code.left, size)) &&
	       instruction->flow == FLOW_CALL;
}

static bool call_ends_at(const struct elf_file *file, uint64_t address, struct instruction *instruction)
{
	for (size_t length = 2UL * WORD_SIZE; length >= CPU_REWRITER.form->alignment; length /= 2)
		if (is_call(file, address - length, length, instruction) && instruction->length == length)
			return true;
	return false;
}

bool cpu_follows_call(const struct elf_file *file, uint64_t address)
{
	struct instruction instruction;

	return call_ends_at(file, address, &instruction);
}

/* A result is already in the register of the first argument. */
bool cpu_passes_result_on(const struct elf_file *file, uint64_t address)
{
	struct instruction instruction;

	return call_ends_at(file, address, &instruction) && instruction.reference == REFERS_NOWHERE &&
	       is_call(file, address, INSTRUCTION_LIMIT, &instruction);
}
