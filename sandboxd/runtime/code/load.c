#include "sandboxd/runtime/code/load.h"

#include "base/raw.h"
#include "sandboxd/executable/executable.h"
#include "sandboxd/runtime/code/code.h"
#include "sandboxd/runtime/cpu/cpu.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/output/message.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

static uintptr_t map(uintptr_t address, size_t size, int protection, int flags, int fd, uint64_t offset)
{
	long result = RAW(mmap, address, size, protection, flags | MAP_PRIVATE, fd, offset);

	if (raw_failed(result))
		sandbox_fail("cannot map the program", result);
	return (uintptr_t)result;
}

struct extent {
	uintptr_t start, end, alignment;
};

static struct extent extent_of(const struct elf_layout *layout)
{
	struct extent extent = {UINTPTR_MAX, 0, page_size};

	for (const Elf64_Phdr *segment = layout->segments; segment < layout->segments + layout->header.e_phnum;
	     segment++) {
		if (segment->p_type != PT_LOAD)
			continue;
		extent.start = smaller(extent.start, align_down(segment->p_vaddr, page_size));
		extent.end = larger(extent.end, align_up(segment->p_vaddr + segment->p_memsz, page_size));
		if (!(segment->p_align & (segment->p_align - 1)))
			extent.alignment = larger(extent.alignment, segment->p_align);
	}
	return extent;
}

/* The pages of the lowest segment at or above `from`. If there is none, an empty extent at the end of `whole`. */
static struct extent next_pages(const struct elf_layout *layout, struct extent whole, uintptr_t from)
{
	struct extent next = {.start = whole.end, .end = whole.end};

	for (const Elf64_Phdr *segment = layout->segments; segment < layout->segments + layout->header.e_phnum;
	     segment++) {
		uintptr_t start = larger(from, align_down(segment->p_vaddr, page_size));
		uintptr_t end = align_up(segment->p_vaddr + segment->p_memsz, page_size);

		if (segment->p_type == PT_LOAD && start < end && start < next.start)
			next = (struct extent){.start = start, .end = end};
	}
	return next;
}

static void reserve_at(uintptr_t start, size_t size)
{
	if (memory_overlaps_zone(start, size))
		sandbox_fail("the program wants the runtime's addresses", -EEXIST);
	map(start, size, PROT_NONE, MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
}

/* Reserves addresses for the whole of a position-independent file. Returns the load bias. */
static uintptr_t reserve_whole(struct extent extent, uintptr_t base)
{
	size_t size = extent.end - extent.start;

	if (base) {
		base = align_up(base, extent.alignment);
		reserve_at(base, size);
		return base - extent.start;
	}

	size_t slack = extent.alignment - page_size;
	uintptr_t start = map(0, size + slack, PROT_NONE, MAP_ANONYMOUS, -1, 0);

	base = align_up(start, extent.alignment);
	if (slack) {
		RAW(munmap, start, base - start);
		RAW(munmap, base + size, start + slack - base);
	}
	return base - extent.start;
}

/*
 * Reserves the addresses of all segments before any is mapped, so that no island lands there. Returns the load bias.
 * The gaps between segments are left free: in a file with fixed addresses they may span the address space, and the
 * runtime may lie in one.
 */
static uintptr_t reserve(const struct elf_layout *layout, struct extent extent, uintptr_t base)
{
	bool is_fixed = layout->header.e_type == ET_EXEC;
	uintptr_t bias = is_fixed ? 0 : reserve_whole(extent, base);

	for (uintptr_t at = extent.start; at < extent.end;) {
		struct extent pages = next_pages(layout, extent, at);

		if (is_fixed && pages.start < pages.end)
			reserve_at(pages.start, pages.end - pages.start);
		else if (!is_fixed && at < pages.start)
			RAW(munmap, bias + at, pages.start - at);
		at = pages.end;
	}
	return bias;
}

/*
 * The extra protection flags that the file's PT_GNU_PROPERTY note asks for, such as PROT_BTI. Like the kernel, this
 * leaves them to the dynamic loader if the file has one.
 */
static int code_protections(const struct elf_layout *layout, int fd)
{
	if (!CPU_CODE_PROTECTIONS || elf_layout_find(layout, PT_INTERP))
		return 0;

	const Elf64_Phdr *note = elf_layout_find(layout, PT_GNU_PROPERTY);

	return note ? cpu_asked_protections(fd, note->p_offset) : 0;
}

static void map_segment(struct load_info *info, const struct code_file *file, const Elf64_Phdr *segment, int for_code)
{
	int protection = (segment->p_flags & PF_R ? PROT_READ : 0) | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
	                 (segment->p_flags & PF_X ? PROT_EXEC | for_code : 0);
	uintptr_t address = info->bias + segment->p_vaddr, start = align_down(address, page_size);
	uintptr_t file_end = address + segment->p_filesz, end = align_up(address + segment->p_memsz, page_size);
	uintptr_t zeroes = segment->p_filesz ? align_up(file_end, page_size) : start;
	uint64_t offset = segment->p_offset - (address - start);

	code_remove(start, end - start);
	if (zeroes > start)
		map(start, zeroes - start, protection, MAP_FIXED, file->fd, offset);
	if (zeroes > file_end && segment->p_memsz > segment->p_filesz && protection & PROT_WRITE)
		memset((void *)file_end, 0, zeroes - file_end);
	if (end > zeroes)
		map(zeroes, end - zeroes, protection | PROT_READ | PROT_WRITE, MAP_FIXED | MAP_ANONYMOUS, -1, 0);
	if (zeroes > start && protection & PROT_EXEC) {
		info->code = code_add(file, start, zeroes - start, offset, protection, true);
		info->code_start = info->code_start ? smaller(info->code_start, address) : address;
		info->code_end = larger(info->code_end, file_end);
		/* The heap starts after info->end, and must not grow into an island that had to go above the file. */
		for (size_t i = ABOVE_FILE; info->code && i < ISLAND_LIMIT; i++)
			if ((uintptr_t)info->code->islands[i].start > start)
				info->end = larger(info->end, align_up(info->code->islands[i].high, page_size));
	}
	info->data_start = larger(info->data_start, address);
	info->data_end = larger(info->data_end, file_end);
}

void load_object(struct load_info *info, int fd, const char *path, uintptr_t base)
{
	struct code_file file = {.fd = fd, .path = path};
	struct file_head head;
	struct elf_layout layout;
	const Elf64_Ehdr *header = &layout.header;

	long error = RAW(fstat, fd, &file.status);

	if (error)
		sandbox_fail("cannot load the program", error);
	file_head_read(&head, fd, (uint64_t)file.status.st_size);
	/* The file was checked before the exec, but may have changed since. */
	if (elf_layout_read(&layout, &head))
		sandbox_fail("cannot load the program", -ENOEXEC);

	struct extent extent = extent_of(&layout);
	const Elf64_Phdr *relro = elf_layout_find(&layout, PT_GNU_RELRO);
	uintptr_t bias = reserve(&layout, extent, base);
	int for_code = code_protections(&layout, fd);

	*info = (struct load_info){
	        .bias = bias,
	        .entry = bias + header->e_entry,
	        .headers = bias,
	        .header_count = header->e_phnum,
	        .end = bias + extent.end,
	        .relro = relro ? bias + relro->p_vaddr : 0,
	        .is_fixed = header->e_type == ET_EXEC,
	};
	for (const Elf64_Phdr *segment = layout.segments; segment < layout.segments + header->e_phnum; segment++) {
		/* If there are several PT_GNU_STACK headers, the kernel obeys the last. */
		if (segment->p_type == PT_GNU_STACK)
			info->wants_executable_stack = segment->p_flags & PF_X;
		if (segment->p_type != PT_LOAD)
			continue;
		map_segment(info, &file, segment, for_code);
		if (header->e_phoff - segment->p_offset < segment->p_filesz)
			info->headers = bias + segment->p_vaddr + header->e_phoff - segment->p_offset;
	}
}
