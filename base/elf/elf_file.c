#include "base/elf/elf_file.h"

#include "base/kernel.h"
#include "base/raw.h"

#include <errno.h>
#include <string.h>

enum {
	LARGEST_PAGE = 65536
};

static struct cursor file_bytes(const struct elf_file *file, uint64_t offset, uint64_t size, uint64_t address)
{
	struct cursor rest = cursor_after((struct cursor){.at = file->bytes, .left = file->size}, offset);

	rest.address = address;
	return cursor_take(&rest, size);
}

static struct cursor program_headers(const struct elf_file *file)
{
	return (struct cursor){.at = file->segments, .left = file->header.e_phnum * sizeof(Elf64_Phdr)};
}

int elf_open(struct elf_file *file, const void *bytes, size_t size)
{
	struct elf_file opened = {.bytes = bytes, .size = size};
	const Elf64_Ehdr *header = &opened.header;

	if (size < sizeof *header)
		return -ENOEXEC;
	memcpy(&opened.header, bytes, sizeof *header);

	struct cursor segments = file_bytes(&opened, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr), 0);

	if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
	    header->e_ident[EI_DATA] != ELFDATA2LSB || header->e_phentsize != sizeof(Elf64_Phdr) || segments.failed)
		return -ENOEXEC;
	opened.segments = segments.at;
	*file = opened;
	return 0;
}

bool elf_segment(const struct elf_file *file, size_t index, Elf64_Phdr *segment)
{
	struct cursor entry = cursor_after(program_headers(file), index * sizeof *segment);

	return cursor_copy(&entry, segment, sizeof *segment);
}

bool elf_segment_of_type(const struct elf_file *file, uint32_t type, Elf64_Phdr *segment)
{
	for (size_t i = 0; elf_segment(file, i, segment); i++)
		if (segment->p_type == type)
			return true;
	return false;
}

bool elf_code_segment(const struct elf_file *file, uint64_t offset, Elf64_Phdr *segment)
{
	for (size_t i = 0; elf_segment(file, i, segment); i++) {
		uint64_t page =
		        segment->p_align >= LARGEST_PAGE ? LARGEST_PAGE : larger(segment->p_align, SMALLEST_PAGE);

		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
		    offset >= align_down(segment->p_offset, page) && offset < segment->p_offset + segment->p_filesz)
			return true;
	}
	return false;
}

bool elf_code_address(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
	Elf64_Phdr segment;

	if (!elf_code_segment(file, offset, &segment))
		return false;
	*address = segment.p_vaddr - segment.p_offset + offset;
	return true;
}

struct cursor elf_bytes_at(const struct elf_file *file, uint64_t address)
{
	Elf64_Phdr segment;

	for (size_t i = 0; elf_segment(file, i, &segment); i++)
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
			return cursor_after(file_bytes(file, segment.p_offset, segment.p_filesz, segment.p_vaddr),
			                    address - segment.p_vaddr);
	return CURSOR_FAILED;
}

bool elf_section(const struct elf_file *file, size_t index, Elf64_Shdr *section)
{
	struct cursor table = file_bytes(file, file->header.e_shoff, file->header.e_shnum * sizeof *section, 0);
	struct cursor entry = cursor_after(table, index * sizeof *section);

	return file->header.e_shentsize == sizeof *section && cursor_copy(&entry, section, sizeof *section);
}

struct cursor elf_section_bytes(const struct elf_file *file, const Elf64_Shdr *section)
{
	if (section->sh_type == SHT_NOBITS)
		return CURSOR_FAILED;
	return file_bytes(file, section->sh_offset, section->sh_size, section->sh_addr);
}

bool elf_section_named(const struct elf_file *file, const char *name, Elf64_Shdr *section)
{
	if (!elf_section(file, file->header.e_shstrndx, section))
		return false;

	struct cursor names = elf_section_bytes(file, section);

	for (size_t i = 0; elf_section(file, i, section); i++)
		if (cursor_spells(cursor_after(names, section->sh_name), name, 0))
			return true;
	return false;
}

static struct cursor dynamic_section(const struct elf_file *file)
{
	Elf64_Phdr segment;

	return elf_segment_of_type(file, PT_DYNAMIC, &segment)
	               ? file_bytes(file, segment.p_offset, segment.p_filesz, segment.p_vaddr)
	               : CURSOR_FAILED;
}

static bool find_entry(struct cursor entries, int64_t tag, uint64_t *value)
{
	Elf64_Dyn entry;

	while (cursor_copy(&entries, &entry, sizeof entry) && entry.d_tag != DT_NULL) {
		if (entry.d_tag == tag) {
			*value = entry.d_un.d_val;
			return true;
		}
	}
	return false;
}

bool elf_dynamic(const struct elf_file *file, int64_t tag, uint64_t *value)
{
	return find_entry(dynamic_section(file), tag, value);
}

/* Copies up to `size` bytes from a file offset, and returns a cursor over those that there were. */
static struct cursor read_part(const struct elf_file *file, int fd, uint64_t offset, void *buffer, size_t size)
{
	if (fd >= 0) {
		long length = RAW(pread64, fd, buffer, size, offset);

		return length < 0 ? CURSOR_FAILED : (struct cursor){.at = buffer, .left = (size_t)length};
	}
	return offset < file->size ? file_bytes(file, offset, smaller(size, file->size - offset), 0) : CURSOR_FAILED;
}

/* The link-time address of the soname, or 0. */
static uint64_t soname_address(const struct elf_file *file, int fd)
{
	Elf64_Dyn buffer[64], entry;
	Elf64_Phdr dynamic;
	uint64_t strings = 0, offset = 0;
	bool has_soname = false;

	if (!elf_segment_of_type(file, PT_DYNAMIC, &dynamic))
		return 0;
	for (uint64_t at = 0; at < dynamic.p_filesz; at += sizeof buffer) {
		size_t size = smaller(sizeof buffer, dynamic.p_filesz - at);
		struct cursor entries = read_part(file, fd, dynamic.p_offset + at, buffer, size);

		for (size_t i = 0; i < size / sizeof entry; i++) {
			if (!cursor_copy(&entries, &entry, sizeof entry) || entry.d_tag == DT_NULL)
				return 0;
			if (entry.d_tag == DT_STRTAB && !strings)
				strings = entry.d_un.d_ptr;
			if (entry.d_tag == DT_SONAME && !has_soname) {
				offset = entry.d_un.d_val;
				has_soname = true;
			}
			if (strings && has_soname)
				return strings + offset;
		}
	}
	return 0;
}

bool elf_soname(const struct elf_file *file, int fd, char *name, size_t size)
{
	uint64_t address = soname_address(file, fd);
	Elf64_Phdr segment;

	for (size_t i = 0; address && elf_segment(file, i, &segment); i++) {
		uint64_t into = address - segment.p_vaddr;

		if (segment.p_type != PT_LOAD || into >= segment.p_filesz)
			continue;

		struct cursor soname = cursor_string(
		        read_part(file, fd, segment.p_offset + into, name, smaller(size, segment.p_filesz - into)));

		if (soname.failed)
			return false;
		memmove(name, soname.at, soname.left);
		name[soname.left] = '\0';
		return true;
	}
	return false;
}

bool elf_has_text_relocations(const struct elf_file *file)
{
	uint64_t value;

	return elf_dynamic(file, DT_TEXTREL, &value) || (elf_dynamic(file, DT_FLAGS, &value) && (value & DF_TEXTREL));
}
