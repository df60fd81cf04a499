/*
 * Finds space for relays. A relay is a short stub in the code's mapping, by which a site jumps to an island that one
 * jump instruction cannot reach.
 *
 * It may only take bytes that are mapped with the code but are neither code nor data: the rest of the segment's last
 * page, and zeros inside the segment that belong to no header, section or other segment. Zero is an invalid instruction
 * on both CPUs, so no code runs through those. Padding between functions lies inside a section, and is never used.
 */
#include "rewriter/arch/risc/patch.h"

enum {
	SECTION_LIMIT = 256
};

/* The search for a place for each relay. Its positions are offsets in the file. */
struct search {
	struct rewrite *rewrite;
	const struct elf_file *file;
	Elf64_Phdr segment;
	uint64_t code;  /* where the mapping starts */
	uint64_t at;    /* the next place to try; it only grows */
	uint64_t limit; /* where the search ends */
	size_t size;    /* of a relay */
};

static uint64_t address_of(const struct search *search, uint64_t offset)
{
	return offset - search->segment.p_offset + search->segment.p_vaddr;
}

/* If a relay at search->at would overlap these bytes, moves search->at past them and returns true. */
static bool avoid(struct search *search, uint64_t start, uint64_t size)
{
	uint64_t end = start + smaller(size, UINT64_MAX - start);

	if (!size || search->at >= end || search->at + search->size <= start)
		return false;
	search->at = align_up(smaller(end, search->limit), WORD_SIZE);
	return true;
}

/* Avoids the ELF headers even past the segment's end, since a loader reads them from whichever page holds them. */
static bool avoid_headers(struct search *search)
{
	const Elf64_Ehdr *header = &search->file->header;

	return avoid(search, 0, sizeof *header) ||
	       avoid(search, header->e_phoff, (uint64_t)header->e_phnum * sizeof(Elf64_Phdr)) ||
	       avoid(search, header->e_shoff, (uint64_t)header->e_shnum * sizeof(Elf64_Shdr));
}

/*
 * Avoids the bytes of sections and other segments. This matters only inside the code segment: the program reads the
 * bytes past its end through another segment's mapping.
 */
static bool avoid_claims(struct search *search)
{
	const struct elf_file *file = search->file;
	const Elf64_Ehdr *header = &file->header;
	Elf64_Shdr section;
	Elf64_Phdr segment;

	if (!header->e_shnum || header->e_shnum > SECTION_LIMIT || !elf_section(file, header->e_shnum - 1, &section))
		return avoid(search, search->segment.p_offset, search->segment.p_filesz);
	for (size_t i = 0; elf_section(file, i, &section); i++)
		if (section.sh_type != SHT_NOBITS && avoid(search, section.sh_offset, section.sh_size))
			return true;
	for (size_t i = 0; elf_segment(file, i, &segment); i++)
		if (segment.p_type != PT_LOAD && avoid(search, segment.p_offset, segment.p_filesz))
			return true;
	/* Bytes that are not zero are in use, though no table lists them, so keep a page away from them. */
	for (size_t i = 0; i < search->size; i++)
		if (search->rewrite->code[search->at - search->code + i])
			return avoid(search, search->at, SMALLEST_PAGE);
	return false;
}

/*
 * Avoids every page that holds a site. Such a page may revert to the file's bytes, which would erase a relay that other
 * sites still use.
 */
static bool avoid_sites(struct search *search)
{
	const struct rewrite *rewrite = search->rewrite;
	uint64_t page = rewrite->cpu->form->largest_page;

	for (size_t i = 0; i < rewrite->patched; i++) {
		uint64_t site = search->code + rewrite->patches[i].site->offset,
		         inside = address_of(search, site) % page;

		if (avoid(search, site - smaller(site, inside), page))
			return true;
	}
	return false;
}

static bool find_place(struct search *search, uint64_t site)
{
	uint32_t reach = search->rewrite->cpu->form->reach - search->size - 2UL * WORD_SIZE;
	uint64_t segment_end = search->segment.p_offset + search->segment.p_filesz;

	search->at = align_up(larger(search->at, site - smaller(site, reach)), WORD_SIZE);
	while (search->at + search->size <= smaller(search->limit, site + reach))
		if (!avoid_headers(search) && !(search->at < segment_end && avoid_claims(search)) &&
		    !avoid_sites(search))
			return true;
	return false;
}

/*
 * Where the usable bytes end. The rest of the segment's last page is usable unless the segment continues there as
 * zero-filled memory, or another segment is loaded over it.
 */
static uint64_t usable_end(const struct search *search)
{
	const Elf64_Phdr *code = &search->segment;
	uint64_t end = code->p_offset + code->p_filesz, address = address_of(search, end);
	uint64_t slack = code->p_memsz == code->p_filesz ? -address % SMALLEST_PAGE : 0;
	Elf64_Phdr other;

	for (size_t i = 0; elf_segment(search->file, i, &other); i++)
		if (other.p_type == PT_LOAD && other.p_vaddr - address < slack)
			return end;
	return end + slack;
}

static void take_place(struct search *search, struct patch *patch)
{
	struct rewrite *rewrite = search->rewrite;
	const struct trampoline_form *form = rewrite->cpu->form;
	struct island *island = &rewrite->islands[FOR_RELAYS];
	uintptr_t code = (uintptr_t)rewrite->code, relay = code + (search->at - search->code);
	uintptr_t site = code + patch->site->offset;

	patch->relay = relay - code;
	patch->island = FOR_RELAYS;
	patch->site->route = ROUTE_HOP;
	search->at += search->size;
	if (!island->size)
		rewrite->relayed.start = smaller(site, relay);
	rewrite->relayed.end = larger(site + WORD_SIZE, relay + search->size);
	island->size += (size_t)(form->dispatch_words + form->long_jump_words) * WORD_SIZE;
	island->low = relay - smaller(relay, LONG_REACH);
	island->high = smaller(island->high, relay + LONG_REACH);
}

static bool start_search(struct search *search, uintptr_t bias)
{
	const struct rewrite *rewrite = search->rewrite;
	uint64_t code = (uintptr_t)rewrite->code - bias, site = code + rewrite->patches->site->offset;
	Elf64_Phdr *segment = &search->segment;

	for (size_t i = 0; elf_segment(search->file, i, segment); i++) {
		if (segment->p_type != PT_LOAD || site - segment->p_vaddr >= segment->p_filesz)
			continue;
		search->code = code - segment->p_vaddr + segment->p_offset;
		search->at = larger(search->code, segment->p_offset);
		search->limit = smaller(usable_end(search), search->code + rewrite->code_size);
		return search->code < search->file->size && search->at < search->limit;
	}
	return false;
}

void risc_place_relays(struct rewrite *rewrite, const struct elf_file *file, uintptr_t bias)
{
	struct search search = {rewrite, file, .size = relay_size(rewrite->cpu->form)};

	if (!rewrite->patched || !start_search(&search, bias))
		return;
	for (struct patch *patch = rewrite->patches; patch < rewrite->patches + rewrite->patched; patch++)
		if (patch->island == NO_ISLAND && find_place(&search, search.code + patch->site->offset))
			take_place(&search, patch);
}
