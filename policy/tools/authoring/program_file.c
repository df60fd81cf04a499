#include "policy/tools/authoring/program_file.h"

#include "base/kernel.h"
#include "rewriter/cpu.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct cpu *cpu_of(const Elf64_Ehdr *header)
{
	static const struct cpu *const cpus[] = {&cpu_x86_64, &cpu_aarch64, &cpu_riscv64};

	for (size_t i = 0; i < COUNT(cpus); i++)
		if (cpus[i]->elf_machine == header->e_machine)
			return cpus[i];
	return NULL;
}

static bool lies_within(uint64_t offset, uint64_t size, size_t file_size)
{
	return !size || (offset <= file_size && size <= file_size - offset);
}

/* This function and the next three return a message that says what is wrong, or NULL. */
static const char *check_header(const uint8_t *bytes, size_t size)
{
	Elf64_Ehdr header;

	if (size < SELFMAG || memcmp(bytes, ELFMAG, SELFMAG) != 0)
		return "not an ELF file";
	if (size > EI_DATA && bytes[EI_CLASS] != ELFCLASS64)
		return "not a 64-bit ELF file";
	if (size < sizeof header)
		return "truncated: the ELF header is cut off";
	memcpy(&header, bytes, sizeof header);
	if (bytes[EI_DATA] != ELFDATA2LSB || !cpu_of(&header))
		return "an ELF file for another CPU than x86-64, AArch64 or RISC-V";
	if (header.e_type != ET_EXEC && header.e_type != ET_DYN)
		return "neither a program nor a shared library";
	if (header.e_phentsize != sizeof(Elf64_Phdr))
		return "corrupt: its program headers have the wrong size";
	return NULL;
}

static const char *open_elf(struct elf_file *file, const uint8_t *bytes, size_t size)
{
	const char *fault = check_header(bytes, size);
	Elf64_Phdr segment;

	if (fault)
		return fault;
	if (elf_open(file, bytes, size) < 0)
		return "truncated: the program headers are cut off";
	for (size_t i = 0; elf_segment(file, i, &segment); i++)
		if (segment.p_type == PT_LOAD && !lies_within(segment.p_offset, segment.p_filesz, size))
			return "truncated: a segment is cut off";
	if (!lies_within(file->header.e_shoff, (uint64_t)file->header.e_shnum * file->header.e_shentsize, size))
		return "truncated: the section headers are cut off";
	return NULL;
}

static const char *map_elf(struct elf_file *file, int fd)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return strerror(errno);
	if (!S_ISREG(status.st_mode))
		return "not a regular file";
	if (!status.st_size)
		return "empty, so not an ELF file";

	void *bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (bytes == MAP_FAILED)
		return strerror(errno);

	const char *fault = open_elf(file, bytes, status.st_size);

	if (fault)
		munmap(bytes, status.st_size);
	return fault;
}

const char *program_file_open(struct elf_file *file, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return strerror(errno);

	const char *fault = map_elf(file, fd);

	close(fd);
	return fault;
}

void program_file_close(struct elf_file *file)
{
	munmap((void *)file->bytes, file->size);
}

static bool visit_segment(const struct elf_file *file, const Elf64_Phdr *segment, site_visitor *visit, void *context)
{
	/* Listing the patches writes nothing to the code. A real mapping would include the rest of the last page. */
	size_t end = smaller(align_up(segment->p_offset + segment->p_filesz, SMALLEST_PAGE), file->size);
	struct code code = {.file = file,
	                    .offset = segment->p_offset,
	                    .start = (uint8_t *)file->bytes + segment->p_offset,
	                    .size = end - segment->p_offset,
	                    .cpu = cpu_of(&file->header)};
	struct arena scratch = {.size = rewrite_scratch_size(&code)};
	struct rewrite rewrite;

	scratch.base = malloc(scratch.size);

	bool is_listed = scratch.base && rewrite_list_patches(&rewrite, &code, &scratch) == 0;

	for (size_t i = 0; is_listed && i < rewrite.found; i++)
		visit(context, segment->p_vaddr + rewrite.sites[i].offset, rewrite.sites[i].route);
	free(scratch.base);
	return is_listed;
}

bool program_file_visit_sites(const struct elf_file *file, site_visitor *visit, void *context)
{
	Elf64_Phdr segment;

	for (size_t i = 0; elf_segment(file, i, &segment); i++)
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) && segment.p_filesz &&
		    !visit_segment(file, &segment, visit, context))
			return false;
	return true;
}
