/* cpu_frames.h for x86-64. */
#include "sandboxd/runtime/callers/cpu_frames.h"

#include "rewriter/arch/x86_64/decode.h"
#include "runtime_arch.h"
#include "sandboxd/runtime/callers/arch/x86_64/columns.h"
#include "sandboxd/runtime/threads/program_memory.h"

#include <string.h>
#include <sys/ucontext.h>

const uint8_t cpu_stack_column = COLUMN_RSP;

#define AT(name) offsetof(struct registers, name)

/* Where each column lies, both in struct registers and in the kernel's sigcontext. */
static const uint8_t offsets[COLUMN_COUNT] = {
        AT(rax), AT(rdx), AT(rcx), AT(rbx), AT(rsi), AT(rdi), AT(rbp), AT(rsp), AT(r8),
        AT(r9),  AT(r10), AT(r11), AT(r12), AT(r13), AT(r14), AT(r15), AT(rip),
};
_Static_assert(AT(r8) == REG_R8 * 8 && AT(rbp) == REG_RBP * 8 && AT(rip) == REG_RIP * 8,
               "not laid out as a sigcontext");

void cpu_load_columns(uint64_t *values, const struct registers *registers)
{
#pragma GCC unroll 17
	for (unsigned column = 0; column < COLUMN_COUNT; column++)
		__builtin_memcpy(&values[column], (const char *)registers + offsets[column], sizeof *values);
}

void cpu_plain_row(struct unwind_row *row, uint32_t depth)
{
	*row = (struct unwind_row){
	        .cfa = {.kind = UNWIND_IS_REGISTER, .column = COLUMN_RSP, .offset = (int64_t)depth + 8},
	        .columns[COLUMN_RETURN] = {.kind = UNWIND_AT_OFFSET, .offset = -8},
	        .return_column = COLUMN_RETURN,
	};
}

bool cpu_is_restorer(uintptr_t address)
{
	static const uint8_t long_form[] = {0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05}; /* mov $15, %rax; syscall */
	static const uint8_t short_form[] = {0xb8, 15, 0, 0, 0, 0x0f, 0x05};            /* mov $15, %eax; syscall */
	uint8_t code[sizeof long_form];

	return program_read(code, address, sizeof code) == 0 &&
	       (memcmp(code, long_form, sizeof long_form) == 0 || memcmp(code, short_form, sizeof short_form) == 0);
}

/* The signal handler's return has left the stack pointer at the ucontext. */
void cpu_signal_row(struct unwind_row *row)
{
	*row = (struct unwind_row){
	        .cfa = {.kind = UNWIND_IS_REGISTER, .column = COLUMN_RSP, .offset = offsetof(ucontext_t, uc_mcontext)},
	        .return_column = COLUMN_RETURN,
	        .is_signal_frame = true,
	};
	for (unsigned column = 0; column < COLUMN_COUNT; column++)
		row->columns[column] = (struct unwind_rule){.kind = UNWIND_AT_OFFSET, .offset = offsets[column]};
}

/* Without its prefixes, a call has from 2 to 7 bytes. */
bool cpu_follows_call(const struct elf_file *file, uint64_t address)
{
	struct instruction instruction;

	for (unsigned length = 2; length <= 7; length++) {
		struct cursor code = elf_bytes_at(file, address - length);

		if (!code.failed && x86_decode(&instruction, code.at, code.left) && instruction.length == length &&
		    instruction.flow == FLOW_CALL)
			return true;
	}
	return false;
}
