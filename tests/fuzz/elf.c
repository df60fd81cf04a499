/*
 * Any file can be named, searched for sites and patched without a bad access, and the translations come out in order.
 *
 * Seeds: build/fuzz/seeds/musl build/fuzz/seeds/musl-stripped build/fuzz/seeds/glibc build/fuzz/seeds/go
 * Seeds: /usr/bin/true /usr/lib/x86_64-linux-gnu/libdl.so.2 /usr/lib/x86_64-linux-gnu/libcap.so.2
 */
#include "base/elf/symbols.h"
#include "rewriter/cpu.h"

#include <stdlib.h>
#include <string.h>

static bool constant_result(uint32_t number, int64_t *result)
{
	*result = number & 2 ? -1 : 7;
	return number & 1;
}

static void patch(struct rewrite *rewrite)
{
	const struct rewrite_target target = {1, constant_result};
	size_t room = rewrite->translation_count;

	rewrite->translations = malloc(room * sizeof *rewrite->translations);

	for (struct island *island = rewrite->islands; island < rewrite->islands + ISLAND_LIMIT; island++)
		island->start = island->size ? malloc(island->size) : NULL;
	rewrite_emit(rewrite, &target);
	rewrite_apply(rewrite);
	if (rewrite->translation_count > room)
		abort();
	for (size_t i = 1; i < rewrite->translation_count; i++)
		if (rewrite->translations[i - 1].start + rewrite->translations[i - 1].size >
		    rewrite->translations[i].start)
			abort();
	for (size_t i = 1; i < rewrite->patched; i++)
		if (rewrite->resumes[i - 1] >= rewrite->resumes[i])
			abort();
	for (size_t i = 0; i < ISLAND_LIMIT; i++)
		free(rewrite->islands[i].start);
	free(rewrite->translations);
}

static void rewrite_segment(const struct elf_file *file, const Elf64_Phdr *segment)
{
	uint16_t machine = file->header.e_machine;
	const struct cpu *cpu = machine == EM_AARCH64 ? &cpu_aarch64 : machine == EM_RISCV ? &cpu_riscv64 : &cpu_x86_64;
	size_t size = smaller(segment->p_filesz, file->size - segment->p_offset);
	struct code code = {.file = file, .offset = segment->p_offset, .start = malloc(size), .size = size, .cpu = cpu};
	struct arena scratch = {malloc(rewrite_scratch_size(&code)), rewrite_scratch_size(&code), 0};
	struct rewrite rewrite;
	struct symbol symbol;

	memcpy(code.start, file->bytes + code.offset, size);
	/* The site cache may hold anything, and these bytes of a real file are 0. */
	memcpy(&code.empty_parts, file->header.e_ident + EI_ABIVERSION, sizeof code.empty_parts);
	if (rewrite_list_patches(&rewrite, &code, &scratch) < 0 || scratch.used > scratch.size)
		abort();
	/* The quick look must never pass over a site. */
	if (rewrite.found && rewrite_first_candidate(&code) > rewrite.sites[0].offset)
		abort();
	if (rewrite.patched)
		patch(&rewrite);
	if (rewrite.found) {
		symbol_at(file, segment->p_vaddr + rewrite.sites[0].offset, &symbol);
		symbol_names(file, segment->p_vaddr + rewrite.sites[0].offset, "main");
	}
	free(scratch.base);
	free(code.start);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	enum {
		SEGMENT_LIMIT = 16
	};
	struct elf_file file;
	Elf64_Phdr segment;
	char soname[32];

	if (elf_open(&file, bytes, size) < 0)
		return 0;
	elf_soname(&file, -1, soname, sizeof soname);
	symbol_exists(&file, "main");
	for (size_t i = 0; i < SEGMENT_LIMIT && elf_segment(&file, i, &segment); i++)
		if ((segment.p_flags & PF_X) && segment.p_offset < size && segment.p_filesz)
			rewrite_segment(&file, &segment);
	return 0;
}
