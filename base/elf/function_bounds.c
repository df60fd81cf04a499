#include "base/elf/function_bounds.h"

#include "base/elf/eh_frame.h"
#include "base/elf/go_table.h"
#include "base/elf/symbols.h"

struct batch {
	struct function_bounds *bounds;
	size_t count;
};

/*
 * Takes [start, end) as the bounds if it starts nearer to the address than the best so far. At the same start, a
 * function wins over a section, and a longer function over a shorter.
 */
static void offer(struct function_bounds *each, uint64_t start, uint64_t end, bool is_function)
{
	if (start > each->start || (is_function && start == each->start && end >= each->end)) {
		each->start = start;
		each->end = end;
		each->is_function = is_function;
	}
}

/*
 * For unsorted tables. It updates only the two addresses on either side of `start`, and spread() later passes the
 * result on to the others.
 */
static void offer_to_neighbours(struct batch batch, uint64_t start, uint64_t end, bool is_function)
{
	size_t low = 0, high = batch.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (batch.bounds[middle].address < start)
			low = middle + 1;
		else
			high = middle;
	}
	if (low > 0)
		batch.bounds[low - 1].limit = smaller(batch.bounds[low - 1].limit, start);
	if (low < batch.count)
		offer(&batch.bounds[low], start, end, is_function);
}

static void spread(struct batch batch)
{
	struct function_bounds *bounds = batch.bounds;

	for (size_t i = 1; i < batch.count; i++)
		offer(&bounds[i], bounds[i - 1].start, bounds[i - 1].end, bounds[i - 1].is_function);
	for (size_t i = batch.count - 1; i > 0; i--)
		bounds[i - 1].limit = smaller(bounds[i - 1].limit, bounds[i].limit);
}

static void search_frame_index(struct batch batch, struct eh_frame *table)
{
	struct frame_description description;

	for (struct function_bounds *each = batch.bounds; each < batch.bounds + batch.count; each++) {
		uint64_t address = each->address;

		if (each > batch.bounds && address < each[-1].limit) {
			*each = each[-1];
			each->address = address;
			continue;
		}

		size_t rank = eh_frame_rank(table, address);

		if (rank < table->index_count)
			each->limit = eh_frame_start(table, rank);
		if (rank && eh_frame_at(table, rank - 1, &description))
			offer(each, eh_frame_entry(table, &description), description.end, true);
	}
}

static void search_frames(struct batch batch, const struct elf_file *file)
{
	struct frame_description description;
	struct eh_frame table;

	if (!eh_frame_open(&table, file))
		return;
	if (table.index_count) {
		search_frame_index(batch, &table);
		return;
	}
	for (struct cursor rest = table.entries; eh_frame_next(&table, &rest, &description);)
		offer_to_neighbours(batch, eh_frame_entry(&table, &description), description.end, true);
	spread(batch);
}

static void search_go_table(struct batch batch, const struct elf_file *file)
{
	struct go_function function;
	struct go_table table;

	if (!go_table_open(&table, file))
		return;
	for (size_t i = 0; i < batch.count; i++) {
		if (go_table_find(&table, batch.bounds[i].address, &function)) {
			offer_to_neighbours(batch, function.start, function.end, true);
			offer_to_neighbours(batch, function.end, function.end, false);
		}
	}
	spread(batch);
}

static void search_symbols(struct batch batch, const struct elf_file *file)
{
	struct symbol_walk walk = {.file = file};
	struct symbol symbol;

	while (symbols_next(&walk, &symbol))
		offer_to_neighbours(batch, symbol.start, symbol.end, true);
	spread(batch);
}

static void search_sections(struct batch batch, const struct elf_file *file)
{
	enum {
		SECTION_LIMIT = 256
	};
	Elf64_Shdr section;

	for (size_t i = 0; i < SECTION_LIMIT && elf_section(file, i, &section); i++) {
		uint64_t end = section.sh_addr + section.sh_size;

		if (!(section.sh_flags & SHF_EXECINSTR))
			continue;
		offer_to_neighbours(batch, section.sh_addr, section.sh_addr, false);
		offer_to_neighbours(batch, end, end, false);
		for (size_t k = 0; k < batch.count; k++)
			batch.bounds[k].in_code_section |= batch.bounds[k].address - section.sh_addr < section.sh_size;
	}
	spread(batch);
}

static bool all_in_functions(struct batch batch)
{
	for (size_t i = 0; i < batch.count; i++)
		if (!function_holds_address(&batch.bounds[i]))
			return false;
	return true;
}

void function_bounds_find(const struct elf_file *file, struct function_bounds *bounds, size_t count)
{
	struct batch batch = {bounds, count};

	for (size_t i = 0; i < count; i++)
		bounds[i] = (struct function_bounds){.address = bounds[i].address, .limit = UINT64_MAX};
	if (!all_in_functions(batch))
		search_frames(batch, file);
	if (!all_in_functions(batch))
		search_go_table(batch, file);
	if (!all_in_functions(batch))
		search_symbols(batch, file);
	if (!all_in_functions(batch))
		search_sections(batch, file);
}
