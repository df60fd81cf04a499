/* For AArch64 and RISC-V: searches for sites, decides which can be patched, and assigns each to an island. */
#include "rewriter/arch/risc/patch.h"

#include "rewriter/function_span.h"

enum {
	LOOK_BACK = 12,
	LARGEST_LITERAL = 16,
	ROOM_FOR_RELAYS = 4 << 20, /* above the file, in case the relays' island does not fit below it */
};

/* Both CPUs use the kernel's generic call numbers. They are spelled out because `detox scan` may run on another CPU. */
enum {
	NUMBER_EXIT = 93,
	NUMBER_SIGRETURN = 139,
	NUMBER_MUNMAP = 215,
};

size_t risc_search(const struct cpu *cpu, const uint8_t *code, size_t size, uint32_t *offsets, size_t limit)
{
	const uint32_t wanted = cpu->form->system_call, step = cpu->form->alignment;
	size_t count = 0;

	for (size_t at = 0; at + WORD_SIZE <= size && count < limit; at += step)
		if (UNLIKELY(code[at] == (uint8_t)wanted) && word_at(code + at) == wanted)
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

/*
 * Finds the nearest load of a call's number before `*at`, and moves `*at` back to it. Returns the number, or
 * NUMBER_UNKNOWN.
 */
static uint32_t number_before(const struct function_span *span, uint32_t *at)
{
	uint32_t number, previous;

	for (unsigned i = 0; i < LOOK_BACK && span_previous(span, *at, &previous); i++) {
		bool loads = span->text->cpu->form->loads_number(span->bytes + previous, *at - previous, &number);

		*at = previous;
		if (loads)
			return number;
	}
	return NUMBER_UNKNOWN;
}

static bool function_makes_calls(const struct function_span *span)
{
	struct instruction instruction;

	for (uint32_t at = 0; at < span->function_size; at++)
		if (span->marks[at] & MARK_LENGTH && span_decode(span, at, &instruction) &&
		    instruction.flow == FLOW_CALL)
			return true;
	return false;
}

/*
 * Whether the thread may have no stack at this exit call. musl unmaps a thread's stack and then exits, and Go hands the
 * stack to another thread and then exits. The memory may have a new owner by then, so a trampoline must not save
 * registers there. Such code is recognised by a preceding munmap, or by calling no function.
 */
static bool may_have_no_stack(const struct function_span *span, uint32_t site, uint32_t load)
{
	return site >= span->function_size || !function_makes_calls(span) ||
	       number_before(span, &load) == NUMBER_MUNMAP;
}

/*
 * Whether the site's bytes may be part of a constant in a literal pool. A load points only at the constant's first
 * byte.
 */
static bool may_be_literal(const struct function_span *span, uint32_t site)
{
	for (uint32_t at = site - smaller(site, LARGEST_LITERAL - WORD_SIZE); at < site; at++)
		if (span->marks[at] & MARK_REFERENCED)
			return true;
	return false;
}

static enum site_route route_of(const struct function_span *span, uint32_t site, uint16_t *number)
{
	uint32_t load = site;

	*number = number_before(span, &load);
	if (*number == NUMBER_SIGRETURN && load + WORD_SIZE == site)
		return ROUTE_RESTORER;
	if (*number == NUMBER_EXIT && may_have_no_stack(span, site, load))
		return ROUTE_NO_STACK;
	if (site + WORD_SIZE > span->size || !span_is_free(span, site, WORD_SIZE) || may_be_literal(span, site))
		return ROUTE_UNPROVEN;
	return (uintptr_t)(span->bytes + site) % SMALLEST_PAGE > SMALLEST_PAGE - WORD_SIZE ? ROUTE_NO_ROOM : ROUTE_JUMP;
}

void risc_choose_patches(struct rewrite *rewrite, struct function_span *span, struct site *sites, size_t count)
{
	for (struct site *site = sites; site < sites + count; site++) {
		struct patch patch = {.site = site, .island = NO_ISLAND};

		if (site->route != ROUTE_NO_ROOM)
			continue;
		site->route = route_of(span, rewrite->code + site->offset - span->bytes, &patch.number);
		if (site->route == ROUTE_JUMP)
			rewrite->patches[rewrite->patched++] = patch;
	}
}

/* The run-time addresses that the whole loaded file takes. No island can lie between them. */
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
		start = smaller(start, align_down(segment.p_vaddr, SMALLEST_PAGE));
		end = larger(end, align_up(segment.p_vaddr + segment.p_memsz, SMALLEST_PAGE));
	}
	return (struct extent){start + bias, end + bias,
	                       file->header.e_type == ET_EXEC ? start - smaller(start, LOWEST_ADDRESS) : UINT64_MAX};
}

/*
 * Adds the patch to an island if the site can still reach all of it. `gap` is the distance from the site to the nearest
 * address that the island could have, and `room` the most that the island may take.
 */
static bool join_island(struct rewrite *rewrite, struct patch *patch, unsigned index, uint64_t gap, uint64_t room)
{
	const struct trampoline_form *form = rewrite->cpu->form;
	struct island *island = &rewrite->islands[index];
	uintptr_t site = (uintptr_t)rewrite->code + patch->site->offset;
	uint32_t reach = form->reach - 2 * WORD_SIZE;
	size_t size = island->size + trampoline_size(form, patch);
	size_t mapped = align_up(size, form->largest_page) + form->largest_page - SMALLEST_PAGE;

	if (gap > reach || gap + mapped > reach || mapped > room)
		return false;
	island->size = size;
	island->low = larger(island->low, site - smaller(site, reach));
	island->high = smaller(island->high, site + reach);
	patch->island = index;
	return true;
}

/* Gives the island below the file to the sites that have none yet, lowest first, until one cannot reach it. */
static void fill_island_below(struct rewrite *rewrite, uintptr_t start, uint64_t room)
{
	for (struct patch *patch = rewrite->patches; patch < rewrite->patches + rewrite->patched; patch++)
		if (patch->island == NO_ISLAND &&
		    !join_island(rewrite, patch, NEAR_FILE, (uintptr_t)rewrite->code + patch->site->offset - start,
		                 room))
			return;
}

static void fill_island_above(struct rewrite *rewrite, uintptr_t end)
{
	rewrite->islands[ABOVE_FILE].low = end;
	for (size_t i = rewrite->patched; i-- && rewrite->patches[i].island == NO_ISLAND;) {
		struct patch *patch = &rewrite->patches[i];

		if (!join_island(rewrite, patch, ABOVE_FILE, end - (uintptr_t)rewrite->code - patch->site->offset,
		                 UINT64_MAX))
			return;
	}
}

static void drop_far_sites(struct rewrite *rewrite)
{
	size_t kept = 0;

	for (const struct patch *patch = rewrite->patches; patch < rewrite->patches + rewrite->patched; patch++) {
		if (patch->island == NO_ISLAND)
			patch->site->route = ROUTE_OUT_OF_REACH;
		else
			rewrite->patches[kept++] = *patch;
	}
	rewrite->patched = kept;
	rewrite->translation_count = kept * RISC_PATCH_TRANSLATIONS;
}

/* The first sites go to an island below the file, the last to one above it, and those between to relays. */
void risc_assign_islands(struct rewrite *rewrite, const struct elf_file *file, uintptr_t bias)
{
	struct extent extent = extent_of(file, bias);
	struct island *below = &rewrite->islands[NEAR_FILE];
	uint32_t low_room = rewrite->cpu->form->low_room;

	fill_island_below(rewrite, extent.start, extent.room_below);
	fill_island_above(rewrite, extent.end);
	rewrite->islands[FOR_RELAYS].high = extent.end + ROOM_FOR_RELAYS;
	risc_place_relays(rewrite, file, bias);
	/* The addresses below LOWEST_ADDRESS are the last resort, since vm.mmap_min_addr may forbid them. */
	if (!extent.room_below) {
		below->low = extent.start - smaller(extent.start, low_room);
		below->high = extent.start;
		fill_island_below(rewrite, extent.start, low_room);
	}
	drop_far_sites(rewrite);
}
