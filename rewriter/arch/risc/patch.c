/* Finds the sites, and chooses an island for each. */
#include "rewriter/arch/risc/patch.h"

#include "rewriter/region.h"

enum {
	PAGE = 4096,
	LOOK_BACK = 12,
	LARGEST_LITERAL = 16,
	LOWEST_MAPPING = 64 << 10,
};

/* Both CPUs have the kernel's generic table, whatever the CPU that scans. */
enum {
	NUMBER_EXIT = 93,
	NUMBER_SIGRETURN = 139,
	NUMBER_MUNMAP = 215,
};

size_t risc_search(const struct cpu *cpu, const uint8_t *code, size_t size, uint32_t *offsets, size_t limit)
{
	const uint32_t wanted = cpu->form->system_call, step = cpu->form->alignment;
	size_t count = 0;

	for (size_t at = 0; at + WORD_SIZE <= size; at += step)
		if (UNLIKELY(code[at] == (uint8_t)wanted) && word_at(code + at) == wanted && count < limit)
			offsets[count++] = at;
	return count;
}

void risc_mark_far_targets(const struct cpu *cpu, const uint8_t *code, size_t size, uint8_t *bitmap)
{
	struct instruction instruction;

	for (size_t at = 0; at < size; at += instruction.length) {
		if (!cpu->decode(&instruction, code + at, size - at)) {
			instruction.length = cpu->form->alignment;
			continue;
		}

		size_t target = at + instruction.length + instruction.displacement;

		if (instruction.reference == REFERS_FAR && target < size)
			bitmap[target / 8] |= 1 << target % 8;
	}
}

/* The nearest load of a number before `*at`, which moves back to it. */
static uint32_t number_before(const struct region *region, uint32_t *at)
{
	uint32_t number, previous;

	for (unsigned i = 0; i < LOOK_BACK && region_previous(region, *at, &previous); i++) {
		bool loads = region->text->cpu->form->loads_number(region->bytes + previous, *at - previous, &number);

		*at = previous;
		if (loads)
			return number;
	}
	return NUMBER_UNKNOWN;
}

static bool function_makes_calls(const struct region *region)
{
	struct instruction instruction;

	for (uint32_t at = 0; at < region->function_size; at++)
		if (region->marks[at] & MARK_LENGTH && region_decode(region, at, &instruction) &&
		    instruction.flow == FLOW_CALL)
			return true;
	return false;
}

/*
 * musl unmaps a thread's stack and then exits, and Go hands it to another thread and then exits. Either memory may have
 * a new owner by then, so no trampoline may write to it. Such code can call no function.
 */
static bool may_have_no_stack(const struct region *region, uint32_t site, uint32_t load)
{
	return site >= region->function_size || !function_makes_calls(region) ||
	       number_before(region, &load) == NUMBER_MUNMAP;
}

/* A load names only the first byte of its literal. */
static bool may_be_literal(const struct region *region, uint32_t site)
{
	for (uint32_t at = site - smaller(site, LARGEST_LITERAL - WORD_SIZE); at < site; at++)
		if (region->marks[at] & MARK_REFERENCED)
			return true;
	return false;
}

static enum site_route route_of(const struct region *region, uint32_t site, uint16_t *number)
{
	uint32_t load = site;

	*number = number_before(region, &load);
	if (*number == NUMBER_SIGRETURN && load + WORD_SIZE == site)
		return ROUTE_RESTORER;
	if (*number == NUMBER_EXIT && may_have_no_stack(region, site, load))
		return ROUTE_NO_STACK;
	if (site + WORD_SIZE > region->size || !region_is_free(region, site, WORD_SIZE) || may_be_literal(region, site))
		return ROUTE_UNPROVEN;
	return (uintptr_t)(region->bytes + site) % PAGE > PAGE - WORD_SIZE ? ROUTE_NO_ROOM : ROUTE_JUMP;
}

void risc_plan_patches(struct rewrite *rewrite, struct region *region, struct site *sites, size_t count)
{
	for (struct site *site = sites; site < sites + count; site++) {
		struct patch patch = {.site = site};

		if (site->route != ROUTE_NO_ROOM)
			continue;
		site->route = route_of(region, rewrite->code + site->offset - region->bytes, &patch.number);
		if (site->route == ROUTE_JUMP)
			rewrite->patches[rewrite->patched++] = patch;
	}
}

/* Run-time addresses between which the whole file is loaded, so that no island can be. */
struct extent {
	uintptr_t start, end;
	uint64_t room_below;
};

static struct extent extent_of(const struct elf_file *file, uintptr_t bias)
{
	uint64_t start = UINT64_MAX, end = 0;
	Elf64_Phdr segment;

	for (size_t i = 0; elf_segment(file, i, &segment); i++) {
		if (segment.p_type != PT_LOAD)
			continue;
		start = smaller(start, align_down(segment.p_vaddr, PAGE));
		end = larger(end, align_up(segment.p_vaddr + segment.p_memsz, PAGE));
	}
	return (struct extent){start + bias, end + bias,
	                       file->header.e_type == ET_EXEC ? start - smaller(start, LOWEST_MAPPING) : UINT64_MAX};
}

/* `gap` lies between the site and the nearest address that the island could have. */
static bool join_island(struct rewrite *rewrite, struct patch *patch, unsigned index, uint64_t gap, uint64_t room)
{
	const struct trampoline_form *form = rewrite->cpu->form;
	struct island *island = &rewrite->islands[index];
	uintptr_t site = (uintptr_t)rewrite->code + patch->site->offset;
	uint32_t reach = form->reach - 2 * WORD_SIZE;
	size_t size = island->size + trampoline_size(form, patch);
	size_t mapped = align_up(size, form->largest_page) + form->largest_page - PAGE;

	if (gap > reach || gap + mapped > reach || mapped > room)
		return false;
	island->size = size;
	island->low = larger(island->low, site - smaller(site, reach));
	island->high = smaller(island->high, site + reach);
	patch->island = index;
	return true;
}

/* The first sites go to an island below the file, the last to one above it, and any between stay on the trap. */
void risc_plan_islands(struct rewrite *rewrite, const struct elf_file *file, uintptr_t bias)
{
	struct extent extent = extent_of(file, bias);
	struct patch *patches = rewrite->patches;
	uintptr_t code = (uintptr_t)rewrite->code;
	size_t below = 0, above = rewrite->patched;

	while (below < above && join_island(rewrite, &patches[below], NEAR_FILE,
	                                    code + patches[below].site->offset - extent.start, extent.room_below))
		below++;
	rewrite->islands[ABOVE_FILE].low = extent.end;
	while (above > below && join_island(rewrite, &patches[above - 1], ABOVE_FILE,
	                                    extent.end - code - patches[above - 1].site->offset, UINT64_MAX))
		above--;

	for (size_t i = below; i < above; i++)
		patches[i].site->route = ROUTE_OUT_OF_REACH;
	while (above < rewrite->patched)
		patches[below++] = patches[above++];
	rewrite->patched = below;
	rewrite->detour_count = below * RISC_PATCH_DETOURS;
}
