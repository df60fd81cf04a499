#include "base/elf/eh_frame.h"

/* DW_EH_PE: a format in the low four bits, and what the value is relative to above them. */
enum {
	POINTER_WORD = 0x00,
	POINTER_ULEB = 0x01,
	POINTER_U16 = 0x02,
	POINTER_U32 = 0x03,
	POINTER_U64 = 0x04,
	POINTER_SLEB = 0x09,
	POINTER_S16 = 0x0a,
	POINTER_S32 = 0x0b,
	POINTER_S64 = 0x0c,
	POINTER_FORMAT = 0x0f,
	POINTER_FROM_HERE = 0x10,
	POINTER_FROM_HEADER = 0x30,
};

enum {
	INDEX_ENTRY_SIZE = 8,
	AUGMENTATION_LIMIT = 8
};

static uint64_t read_format(struct cursor *cursor, uint8_t encoding)
{
	switch (encoding & POINTER_FORMAT) {
	case POINTER_S32:
		return cursor_signed(cursor, 4);
	case POINTER_U32:
		return cursor_unsigned(cursor, 4);
	case POINTER_WORD:
	case POINTER_U64:
	case POINTER_S64:
		return cursor_unsigned(cursor, 8);
	case POINTER_ULEB:
		return cursor_uleb(cursor);
	case POINTER_SLEB:
		return cursor_sleb(cursor);
	case POINTER_U16:
		return cursor_unsigned(cursor, 2);
	case POINTER_S16:
		return cursor_signed(cursor, 2);
	default:
		*cursor = CURSOR_FAILED;
		return 0;
	}
}

uint64_t eh_frame_pointer(struct cursor *cursor, uint8_t encoding)
{
	uint8_t relation = encoding & ~POINTER_FORMAT;
	uint64_t base = relation == POINTER_FROM_HERE ? cursor->address : 0;

	if (relation && relation != POINTER_FROM_HERE)
		*cursor = CURSOR_FAILED;
	return base + read_format(cursor, encoding);
}

static bool open_header(struct eh_frame *table, const struct elf_file *file, uint64_t address)
{
	struct cursor header = elf_bytes_at(file, address);
	uint8_t version = cursor_unsigned(&header, 1);
	uint8_t entries_encoding = cursor_unsigned(&header, 1);
	uint8_t count_encoding = cursor_unsigned(&header, 1);
	uint8_t index_encoding = cursor_unsigned(&header, 1);

	table->entries = elf_bytes_at(file, eh_frame_pointer(&header, entries_encoding));
	if (version != 1 || header.failed || table->entries.failed)
		return false;

	uint64_t count = eh_frame_pointer(&header, count_encoding);

	if (index_encoding == (POINTER_FROM_HEADER | POINTER_S32) && count <= header.left / INDEX_ENTRY_SIZE) {
		table->index = header;
		table->index_base = address;
		table->index_count = count;
	}
	return true;
}

bool eh_frame_open(struct eh_frame *table, const struct elf_file *file)
{
	Elf64_Phdr segment;
	Elf64_Shdr section;

	*table = (struct eh_frame){0};
	if (elf_segment_of_type(file, PT_GNU_EH_FRAME, &segment) && open_header(table, file, segment.p_vaddr))
		return true;
	if (!elf_section_named(file, ".eh_frame", &section))
		return false;
	table->entries = elf_section_bytes(file, &section);
	return !table->entries.failed;
}

/*
 * A length of zero ends the table. No linker writes the 64-bit form, whose marker 0xffffffff is rejected as too long.
 */
static struct cursor take_entry(struct cursor *rest)
{
	uint32_t length = cursor_unsigned(rest, 4);

	return length ? cursor_take(rest, length) : CURSOR_FAILED;
}

static struct cursor entry_at(const struct eh_frame *table, uint64_t address)
{
	struct cursor rest = cursor_after(table->entries, address - table->entries.address);

	return take_entry(&rest);
}

static bool parse_augmentation(struct frame_common *common, struct cursor letters, struct cursor *entry)
{
	if (!letters.left)
		return true;
	if (cursor_unsigned(&letters, 1) != 'z')
		return false;

	struct cursor data = cursor_take(entry, cursor_uleb(entry));

	common->has_augmentation_data = true;
	while (letters.left) {
		switch (cursor_unsigned(&letters, 1)) {
		case 'R':
			common->pointer_encoding = cursor_unsigned(&data, 1);
			break;
		case 'P':
			read_format(&data, cursor_unsigned(&data, 1));
			break;
		case 'L':
			cursor_skip(&data, 1);
			break;
		case 'S':
			common->is_signal_frame = true;
			break;
		case 'B': /* AArch64: signed with the other key */
		case 'G': /* AArch64: a tagged stack */
			break;
		default:
			return false;
		}
	}
	return !data.failed;
}

static bool parse_common(struct eh_frame *table, uint64_t address)
{
	struct frame_common common = {.address = address};
	struct cursor entry = entry_at(table, address);
	uint32_t identifier = cursor_unsigned(&entry, 4);
	uint8_t version = cursor_unsigned(&entry, 1);
	struct cursor start = entry;
	struct cursor letters = cursor_string(cursor_take(&start, smaller(start.left, AUGMENTATION_LIMIT)));

	if (identifier || (version != 1 && version != 3) || letters.failed)
		return false;
	cursor_skip(&entry, letters.left + 1);
	common.code_alignment = cursor_uleb(&entry);
	common.data_alignment = cursor_sleb(&entry);
	common.return_column = version == 1 ? cursor_unsigned(&entry, 1) : cursor_uleb(&entry);
	if (!parse_augmentation(&common, letters, &entry) || entry.failed)
		return false;
	common.instructions = entry;
	table->common = common;
	return true;
}

static bool parse_description(struct eh_frame *table, struct cursor entry, struct frame_description *description)
{
	uint64_t here = entry.address;
	uint64_t common = here - cursor_unsigned(&entry, 4);

	if (common == here || !common || (common != table->common.address && !parse_common(table, common)))
		return false;
	description->start = eh_frame_pointer(&entry, table->common.pointer_encoding);
	description->end = description->start + read_format(&entry, table->common.pointer_encoding);
	if (table->common.has_augmentation_data)
		cursor_skip(&entry, cursor_uleb(&entry));
	description->instructions = entry;
	return !entry.failed && description->start < description->end;
}

bool eh_frame_next(struct eh_frame *table, struct cursor *rest, struct frame_description *description)
{
	for (struct cursor entry = take_entry(rest); !entry.failed; entry = take_entry(rest))
		if (parse_description(table, entry, description))
			return true;
	return false;
}

static uint64_t index_field(const struct eh_frame *table, size_t position, size_t field)
{
	int32_t value;

	__builtin_memcpy(&value, table->index.at + position * INDEX_ENTRY_SIZE + field * sizeof value, sizeof value);
	return table->index_base + value;
}

uint64_t eh_frame_start(const struct eh_frame *table, size_t position)
{
	return index_field(table, position, 0);
}

bool eh_frame_at(struct eh_frame *table, size_t position, struct frame_description *description)
{
	return parse_description(table, entry_at(table, index_field(table, position, 1)), description);
}

size_t eh_frame_rank(const struct eh_frame *table, uint64_t address)
{
	size_t low = 0, high = table->index_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (eh_frame_start(table, middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool covers(const struct frame_description *description, uint64_t address)
{
	return description->start <= address && address < description->end;
}

bool eh_frame_find(struct eh_frame *table, uint64_t address, struct frame_description *description)
{
	if (table->index_count) {
		size_t rank = eh_frame_rank(table, address);

		return rank && eh_frame_at(table, rank - 1, description) && covers(description, address);
	}
	for (struct cursor rest = table->entries; eh_frame_next(table, &rest, description);)
		if (covers(description, address))
			return true;
	return false;
}
