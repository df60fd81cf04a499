/* Opens an ELF file for a unit test. */
#pragma once

#include "base/elf/elf_file.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define LIBRARIES "/usr/lib/x86_64-linux-gnu/"

/* A private, writable and executable copy of the whole file. */
static inline struct elf_file map_elf(const char *path)
{
	int fd = open(path, O_RDONLY);
	size_t size = lseek(fd, 0, SEEK_END);
	void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE, fd, 0);
	struct elf_file file;

	assert_ptr_not_equal(bytes, MAP_FAILED);
	assert_int_equal(elf_open(&file, bytes, size), 0);
	close(fd);
	return file;
}
