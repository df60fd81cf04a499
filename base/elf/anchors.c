#include "base/elf/anchors.h"

#include "base/elf/eh_frame.h"
#include "base/elf/go_table.h"
#include "base/elf/symbols.h"

struct batch {
	struct anchor *anchors;
	size_t count;
};

static void offer(struct anchor *anchor, uint64_t start, uint64_t end, bool is_function)
{
	if (start > anchor->start || (is_function && start == anchor->start && end >= anchor->end)) {
		anchor->start = start;
		anchor->end = end;
		anchor->is_function = is_function;
	}
}

/* For tables in no order: tells the two anchors around `start`, and spread() tells the others. */
static void offer_to_neighbours(struct batch batch, uint64_t start, uint64_t end, bool is_function)
{
	size_t low = 0, high = batch.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (batch.anchors[middle].address < start)
			low = middle + 1;
		else
			high = middle;
	}
	if (low > 0)
		batch.anchors[low - 1].limit = smaller(batch.anchors[low - 1].limit, start);
	if (low < batch.count)
		offer(&batch.anchors[low], start, end, is_function);
}

static void spread(struct batch batch)
{
	struct anchor *anchors = batch.anchors;

	for (size_t i = 1; i < batch.count; i++)
		offer(&anchors[i], anchors[i - 1].start, anchors[i - 1].end, anchors[i - 1].is_function);
	for (size_t i = batch.count - 1; i > 0; i--)
		anchors[i - 1].limit = smaller(anchors[i - 1].limit, anchors[i].limit);
}

static void search_frame_index(struct batch batch, struct eh_frame *table)
{
	struct frame_description description;

	for (struct anchor *anchor = batch.anchors; anchor < batch.anchors + batch.count; anchor++) {
		uint64_t address = anchor->address;

		if (anchor > batch.anchors && address < anchor[-1].limit) {
			*anchor = anchor[-1];
			anchor->address = address;
			continue;
		}

		size_t rank = eh_frame_rank(table, address);

		if (rank < table->index_count)
			anchor->limit = eh_frame_start(table, rank);
		if (rank && eh_frame_at(table, rank - 1, &description))
			offer(anchor, eh_frame_entry(table, &description), description.end, true);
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
	for (struct cursor rest = table.records; eh_frame_next(&table, &rest, &description);)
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
		if (go_table_find(&table, batch.anchors[i].address, &function)) {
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
			batch.anchors[k].in_code_section |=
			        batch.anchors[k].address - section.sh_addr < section.sh_size;
	}
	spread(batch);
}

static bool all_held(struct batch batch)
{
	for (size_t i = 0; i < batch.count; i++)
		if (!anchor_holds(&batch.anchors[i]))
			return false;
	return true;
}

void anchors_find(const struct elf_file *file, struct anchor *anchors, size_t count)
{
	struct batch batch = {anchors, count};

	for (size_t i = 0; i < count; i++)
		anchors[i] = (struct anchor){.address = anchors[i].address, .limit = UINT64_MAX};
	if (!all_held(batch))
		search_frames(batch, file);
	if (!all_held(batch))
		search_go_table(batch, file);
	if (!all_held(batch))
		search_symbols(batch, file);
	if (!all_held(batch))
		search_sections(batch, file);
}
