/*
 * Any unwind table can be interpreted over any stack. The input is a file, and also serves as the stack and, by its
 * last bytes, as a bare DWARF expression.
 *
 * Seeds: build/fuzz/seeds/glibc build/fuzz/seeds/go build/fuzz/seeds/musl-stripped
 * Seeds: /usr/lib/x86_64-linux-gnu/libdl.so.2 /usr/lib/x86_64-linux-gnu/libanl.so.1
 * Longest input: 32768
 */
#include "base/elf/unwind.h"
#include "base/elf/eh_frame.h"
#include "base/elf/go_table.h"

enum {
	STACK_COLUMN = 7,
	FUNCTION_LIMIT = 32,
	EXPRESSION_LIMIT = 64
};

static struct cursor stack;

static bool read_stack(uint64_t address, void *copy, size_t size)
{
	struct cursor at = cursor_after(stack, address);

	return cursor_copy(&at, copy, size);
}

static void unwind_at(const struct elf_file *file, uint64_t address)
{
	struct unwind_state state = {.values[STACK_COLUMN] = 64, .read = read_stack};
	struct go_function function;
	struct go_table table;
	struct unwind_row row;
	uint32_t depth;

	if (unwind_row_at(file, address, &row))
		unwind_apply(&row, &state, STACK_COLUMN);
	if (go_table_open(&table, file) && go_table_find(&table, address, &function))
		go_stack_depth(&table, &function, address, &depth);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	size_t tail = smaller(size, EXPRESSION_LIMIT);
	struct unwind_rule rule = {.expression = bytes + size - tail, .expression_size = tail};
	struct unwind_state state = {.read = read_stack};
	struct frame_description description;
	struct eh_frame table;
	struct elf_file file;
	uint64_t result = 0;

	stack = (struct cursor){.at = bytes, .left = size};
	unwind_evaluate(&rule, &state, &result, &result);
	if (elf_open(&file, bytes, size) < 0)
		return 0;
	unwind_at(&file, file.header.e_entry + 6);
	if (!eh_frame_open(&table, &file))
		return 0;

	struct cursor rest = table.entries;

	for (unsigned i = 0; i < FUNCTION_LIMIT && eh_frame_next(&table, &rest, &description); i++) {
		unwind_at(&file, description.start);
		unwind_at(&file, description.end - 1);
	}
	return 0;
}
