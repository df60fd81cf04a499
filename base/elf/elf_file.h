/*
 * Reads a 64-bit little-endian ELF file that lies whole in memory. The file is untrusted and may change while it is
 * read, so every offset is checked where it is used.
 */
#pragma once

#include "base/common.h"

#include <elf.h>

struct elf_file {
	const uint8_t *bytes;
	size_t size;
	Elf64_Ehdr header;
};

/* 0, or -ENOEXEC if this is no such file or its program headers are cut off. */
MUST_CHECK int elf_open(struct elf_file *file, const void *bytes, size_t size);

/* The link-time address of the code at a file offset, which may be rounded down to a page. False if no segment has it.
 */
bool elf_code_address(const struct elf_file *file, uint64_t offset, uint64_t *address);

/* Copies DT_SONAME. False if there is none, or it does not fit. */
bool elf_soname(const struct elf_file *file, char *name, size_t size);
