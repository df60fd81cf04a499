#include "base/elf/symbols.h"

#include "base/elf/eh_frame.h"
#include "base/elf/go_table.h"

static bool open_by_section(struct symbol_walk *walk, uint32_t type)
{
	Elf64_Shdr section, strings;

	for (size_t i = 0; elf_section(walk->file, i, &section); i++) {
		if (section.sh_type == type && elf_section(walk->file, section.sh_link, &strings)) {
			walk->entries = elf_section_bytes(walk->file, &section);
			walk->strings = elf_section_bytes(walk->file, &strings);
			return true;
		}
	}
	return false;
}

/* Counts the symbols from DT_GNU_HASH. The last symbol is at the end of the chain that starts at the highest index. */
static uint64_t count_by_gnu_hash(struct cursor table)
{
	uint64_t buckets = cursor_unsigned(&table, 4);
	uint64_t first = cursor_unsigned(&table, 4);
	uint64_t filter_words = cursor_unsigned(&table, 4);
	uint64_t last = 0;

	cursor_skip(&table, 4 + filter_words * 8);
	for (; buckets && !table.failed; buckets--)
		last = larger(last, cursor_unsigned(&table, 4));
	if (last < first)
		return first;
	cursor_skip(&table, (last - first) * 4);
	while (!(cursor_unsigned(&table, 4) & 1) && !table.failed)
		last++;
	return last + 1;
}

/* A file needs no section headers to be loaded, and then only its hash table tells how many symbols it has. */
static void open_by_dynamic(struct symbol_walk *walk)
{
	const struct elf_file *file = walk->file;
	uint64_t entries, strings, hash, count = 0;

	if (!elf_dynamic(file, DT_SYMTAB, &entries) || !elf_dynamic(file, DT_STRTAB, &strings))
		return;
	if (elf_dynamic(file, DT_GNU_HASH, &hash)) {
		count = count_by_gnu_hash(elf_bytes_at(file, hash));
	} else if (elf_dynamic(file, DT_HASH, &hash)) {
		struct cursor chain_count = cursor_after(elf_bytes_at(file, hash), 4);

		count = cursor_unsigned(&chain_count, 4);
	}

	struct cursor rest = elf_bytes_at(file, entries);

	walk->entries = cursor_take(&rest, count * sizeof(Elf64_Sym));
	walk->strings = elf_bytes_at(file, strings);
}

bool symbols_open(struct symbol_walk *walk)
{
	if (walk->tables_opened++)
		return walk->tables_opened == 2 && open_by_section(walk, SHT_SYMTAB);
	if (!open_by_section(walk, SHT_DYNSYM))
		open_by_dynamic(walk);
	return true;
}

bool symbols_next(struct symbol_walk *walk, struct symbol *symbol)
{
	Elf64_Sym entry;

	do {
		while (cursor_copy(&walk->entries, &entry, sizeof entry)) {
			unsigned type = ELF64_ST_TYPE(entry.st_info);

			if ((type != STT_FUNC && type != STT_GNU_IFUNC) || entry.st_shndx == SHN_UNDEF)
				continue;
			symbol->start = entry.st_value;
			symbol->end = larger(entry.st_value, entry.st_value + entry.st_size);
			symbol->name = cursor_after(walk->strings, entry.st_name);
			symbol->is_global = ELF64_ST_BIND(entry.st_info) != STB_LOCAL;
			symbol->is_indirect = type == STT_GNU_IFUNC;
			return true;
		}
	} while (symbols_open(walk));
	return false;
}

/*
 * Finds the start of the function that holds the address. A symbol without a size is taken to reach as far as the
 * unwind description that starts with it, or else, in a file with .symtab, up to the next symbol.
 */
static bool function_start(const struct elf_file *file, uint64_t address, uint64_t *start)
{
	struct symbol_walk walk = {.file = file};
	struct symbol symbol, nearest = {0};
	struct frame_description description;
	struct eh_frame table;
	Elf64_Shdr section;

	while (symbols_next(&walk, &symbol)) {
		if (symbol.start <= address && address < symbol.end) {
			*start = symbol.start;
			return true;
		}
		if (symbol.start <= address &&
		    (symbol.start > nearest.start || (symbol.start == nearest.start && symbol.end > nearest.end)))
			nearest = symbol;
	}
	*start = nearest.start;
	if (!nearest.start || nearest.end != nearest.start)
		return false;
	if (eh_frame_open(&table, file) && eh_frame_find(&table, address, &description))
		return eh_frame_entry(&table, &description) == nearest.start;
	return elf_section_named(file, ".symtab", &section);
}

static bool go_symbol_at(const struct elf_file *file, uint64_t address, struct symbol *symbol)
{
	struct go_table table;
	struct go_function function;

	if (!go_table_open(&table, file) || !go_table_find(&table, address, &function))
		return false;
	*symbol = (struct symbol){function.start, function.end, function.name, true, false};
	return true;
}

static struct cursor unversioned(struct cursor name)
{
	name = cursor_string(name);
	for (size_t length = 0; length < name.left; length++)
		if (name.at[length] == '@')
			return cursor_take(&name, length);
	return name;
}

/* Ranks a function's aliases. Lower is better: global before local, then fewer leading underscores, then shorter. */
static uint64_t obscurity(const struct symbol *symbol)
{
	uint64_t underscores = 0;

	while (underscores < symbol->name.left && symbol->name.at[underscores] == '_')
		underscores++;
	return (uint64_t)!symbol->is_global << 62 | underscores << 32 | symbol->name.left;
}

bool symbol_at(const struct elf_file *file, uint64_t address, struct symbol *symbol)
{
	struct symbol_walk walk = {.file = file};
	struct symbol alias;
	bool found = false;
	uint64_t start;

	if (go_symbol_at(file, address, symbol)) {
		symbol->name = cursor_string(symbol->name);
		return symbol->name.left;
	}
	if (!function_start(file, address, &start))
		return false;
	while (symbols_next(&walk, &alias)) {
		if (alias.start != start)
			continue;
		alias.name = unversioned(alias.name);
		if (alias.name.left && (!found || obscurity(&alias) < obscurity(symbol))) {
			*symbol = alias;
			found = true;
		}
	}
	return found;
}

/* Compilers split and specialise a function as name.cold, name.part.0, name.constprop.0 and the like. */
static bool is_called(const struct symbol *symbol, const char *name)
{
	return cursor_spells(symbol->name, name, '@') || cursor_spells(symbol->name, name, '.');
}

bool symbol_names(const struct elf_file *file, uint64_t address, const char *name)
{
	struct symbol_walk walk = {.file = file};
	struct symbol symbol;
	uint64_t start;

	if (go_symbol_at(file, address, &symbol))
		return cursor_spells(symbol.name, name, 0);
	if (!function_start(file, address, &start))
		return false;
	while (symbols_next(&walk, &symbol))
		if ((symbol.start == start || (symbol.start <= address && address < symbol.end)) &&
		    is_called(&symbol, name))
			return true;
	return false;
}

bool symbol_exists(const struct elf_file *file, const char *name)
{
	struct symbol_walk walk = {.file = file};
	struct symbol symbol;

	while (symbols_next(&walk, &symbol))
		if (is_called(&symbol, name))
			return true;
	return false;
}
