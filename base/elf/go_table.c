#include "base/elf/go_table.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1

/* Offsets in the runtime's pcHeader, moduledata and _func. */
enum {
	HEADER_UNIT = 6,
	HEADER_POINTER_SIZE = 7,
	HEADER_COUNT = 8,
	HEADER_TEXT = 24,
	HEADER_NAMES = 32,
	HEADER_VALUES = 56,
	HEADER_FUNCTIONS = 64,
	MODULE_TEXT = 176,
	FUNCTION_NAME = 4,
	FUNCTION_STACK_DEPTHS = 16,
	FUNCTION_FLAGS_GO_1_18 = 37,
	FUNCTION_FLAGS_GO_1_20 = 41,
};

enum {
	ENTRY_SIZE = 8,
	FLAG_TOP_FRAME = 1,
	FLAG_WRITES_STACK_POINTER = 2
};

static inline uint64_t field(struct cursor entry, uint64_t offset, size_t size)
{
	cursor_skip(&entry, offset);
	return cursor_unsigned(&entry, size);
}

/* Go 1.26 leaves the header's text address empty. It is then read from the module's data, which has a section. */
static uint64_t text_of_module(const struct elf_file *file)
{
	Elf64_Shdr section;

	return elf_section_named(file, ".go.module", &section)
	               ? field(elf_section_bytes(file, &section), MODULE_TEXT, 8)
	               : 0;
}

bool go_table_open(struct go_table *table, const struct elf_file *file)
{
	Elf64_Shdr section;

	if (!elf_section_named(file, ".gopclntab", &section) &&
	    !elf_section_named(file, ".data.rel.ro.gopclntab", &section))
		return false;

	struct cursor header = elf_section_bytes(file, &section);
	uint32_t magic = field(header, 0, 4);

	if ((magic != MAGIC_GO_1_18 && magic != MAGIC_GO_1_20) || field(header, HEADER_POINTER_SIZE, 1) != 8)
		return false;
	*table = (struct go_table){
	        .functions = cursor_after(header, field(header, HEADER_FUNCTIONS, 8)),
	        .names = cursor_after(header, field(header, HEADER_NAMES, 8)),
	        .values = cursor_after(header, field(header, HEADER_VALUES, 8)),
	        .count = field(header, HEADER_COUNT, 8),
	        .text = field(header, HEADER_TEXT, 8),
	        .instruction_unit = field(header, HEADER_UNIT, 1),
	        .flags_offset = magic == MAGIC_GO_1_18 ? FUNCTION_FLAGS_GO_1_18 : FUNCTION_FLAGS_GO_1_20,
	};
	if (!table->text)
		table->text = text_of_module(file);
	return table->text && table->count < table->functions.left / ENTRY_SIZE;
}

/* One more entry follows the last function, and gives its end. */
static uint64_t start_of(const struct go_table *table, size_t position)
{
	return table->text + field(table->functions, position * ENTRY_SIZE, 4);
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function)
{
	size_t low = 0, high = table->count;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (start_of(table, middle) <= address)
			low = middle;
		else
			high = middle;
	}

	struct cursor entry = cursor_after(table->functions, field(table->functions, low * ENTRY_SIZE + 4, 4));
	uint32_t depths = field(entry, FUNCTION_STACK_DEPTHS, 4);
	uint8_t flags = field(entry, table->flags_offset, 1);

	*function = (struct go_function){
	        .start = start_of(table, low),
	        .end = start_of(table, high),
	        .name = cursor_after(table->names, field(entry, FUNCTION_NAME, 4)),
	        .stack_depths = depths ? cursor_after(table->values, depths) : CURSOR_FAILED,
	        .is_outermost = flags & FLAG_TOP_FRAME,
	        .switches_stacks = flags & FLAG_WRITES_STACK_POINTER,
	};
	return !entry.failed && function->start <= address && address < function->end;
}

/*
 * The table is a list of pairs: a change in the depth, with its sign in the lowest bit, and the length of the code that
 * has the new depth.
 */
bool go_stack_depth(const struct go_table *table, const struct go_function *function, uint64_t address, uint32_t *depth)
{
	struct cursor pairs = function->stack_depths;
	uint64_t end = function->start;
	uint32_t value = -1;

	for (uint32_t change = cursor_uleb(&pairs); change; change = cursor_uleb(&pairs)) {
		value += (change >> 1) ^ -(change & 1);
		end += cursor_uleb(&pairs) * table->instruction_unit;
		if (address < end) {
			*depth = value;
			return value <= INT32_MAX;
		}
	}
	return false;
}
