/*
 * Reads a 64-bit little-endian ELF file that lies whole in memory. The file is untrusted and may change while it is
 * read, so every offset is checked where it is used.
 */
#pragma once

#include "base/elf/cursor.h"

#include <elf.h>

struct elf_file {
	const uint8_t *bytes;
	size_t size;
	Elf64_Ehdr header;
	const uint8_t *segments; /* the program headers; may point to a copy outside `bytes` */
};

/* 0, or -ENOEXEC if this is no such file or its program headers are cut off. */
MUST_CHECK int elf_open(struct elf_file *file, const void *bytes, size_t size);

/*
 * Finds the link-time address of the code at a file offset. The offset may be a mapping's, and so rounded down to a
 * page. False if no executable segment holds it.
 */
bool elf_code_address(const struct elf_file *file, uint64_t offset, uint64_t *address);

/*
 * Copies DT_SONAME. False if there is none, or it does not fit. Unless `fd` is negative, it reads from that descriptor
 * rather than from `bytes`, and so needs only the headers in memory.
 */
bool elf_soname(const struct elf_file *file, int fd, char *name, size_t size);

/* Whether the loader will write to the file's code. */
bool elf_has_text_relocations(const struct elf_file *file);

/* Each copies a header out, and is false if there is no such header. */
bool elf_segment(const struct elf_file *file, size_t index, Elf64_Phdr *segment);
bool elf_segment_of_type(const struct elf_file *file, uint32_t type, Elf64_Phdr *segment);
bool elf_code_segment(const struct elf_file *file, uint64_t offset, Elf64_Phdr *segment);
bool elf_section(const struct elf_file *file, size_t index, Elf64_Shdr *section);
bool elf_section_named(const struct elf_file *file, const char *name, Elf64_Shdr *section);

/* The first entry of the dynamic section with this tag. */
bool elf_dynamic(const struct elf_file *file, int64_t tag, uint64_t *value);

/* These two return a failed cursor if the file does not hold the bytes. */
struct cursor elf_section_bytes(const struct elf_file *file, const Elf64_Shdr *section);
/* The bytes from a link-time address to the end of its segment. */
struct cursor elf_bytes_at(const struct elf_file *file, uint64_t address);
