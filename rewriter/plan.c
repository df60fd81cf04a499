/* Finds the sites of a mapping: searches for their bytes, and decodes only the functions that hold those. */
#include "base/elf/anchors.h"
#include "rewriter/region.h"

#include <errno.h>
#include <string.h>

/* What lies beyond these limits stays on the trap. */
#define CANDIDATE_LIMIT ((size_t)16384)
#define CODE_LIMIT ((size_t)1 << 30)
#define FAR_SEARCH_LIMIT ((size_t)8 << 20)

/* How far past its end a function's padding, or code that its description leaves out, is looked at. */
enum {
	FUNCTION_MARGIN = 64
};

struct planner {
	struct rewrite *rewrite;
	struct text_range text;
	uint8_t *marks;
	uint32_t *pending;
	uint64_t done; /* regions never overlap: the next starts at or after this address */
	bool may_patch;
};

static size_t candidate_limit(size_t code_size)
{
	return smaller(code_size / 2, CANDIDATE_LIMIT);
}

static size_t scratch_needed(const struct code *code)
{
	enum {
		ALIGNMENT_SLACK = 256
	};
	size_t code_size = code->size;
	size_t each_candidate = sizeof(uint32_t) + sizeof(struct anchor) + sizeof(struct site) + code->cpu->patch_size +
	                        2 * sizeof(uintptr_t);
	size_t region = smaller(code_size, REGION_LIMIT) * (1 + sizeof(uint32_t));
	size_t far_targets = smaller(code_size, FAR_SEARCH_LIMIT) / 8;

	return candidate_limit(code_size) * each_candidate + region + far_targets + ALIGNMENT_SLACK;
}

size_t rewrite_scratch_size(const struct code *code)
{
	return align_up(scratch_needed(code), 4096);
}

/* Unlike arena_take(), it touches no page. rewrite_plan() has checked that there is room. */
static void *reserve(struct arena *scratch, size_t size)
{
	void *start = scratch->base + align_up(scratch->used, 16);

	scratch->used = align_up(scratch->used, 16) + size;
	return start;
}

/* A mapping is whole pages, and may reach past its segment at either end. */
static bool clip_to_segment(struct text_range *text, const struct code *code)
{
	Elf64_Phdr segment;

	if (code->file->header.e_machine != code->cpu->elf_machine ||
	    !elf_code_segment(code->file, code->offset, &segment))
		return false;

	uint64_t start = larger(code->offset, segment.p_offset);
	uint64_t end = smaller(code->offset + smaller(code->size, CODE_LIMIT), segment.p_offset + segment.p_filesz);

	if (start >= end)
		return false;
	text->bytes = code->start + (start - code->offset);
	text->size = end - start;
	text->address = segment.p_vaddr + (start - segment.p_offset);
	text->entry = code->file->header.e_entry - text->address;
	return text->address + text->size > text->address;
}

/* Sweeps only if a candidate is left over. Returns the size that a sweep has vouched for. */
static uint32_t prove(struct region *region, const struct anchor *anchors, size_t count)
{
	bool left_inside = false, left_after = false;

	if (anchors->is_function)
		region_follow(region, 0);
	for (size_t i = 0; i < count; i++) {
		uint32_t at = anchors[i].address - anchors->start;

		if ((region->marks[at] & MARK_LENGTH) || region_is_inside(region, at))
			continue;
		left_inside |= at < region->function_size;
		left_after |= at >= region->function_size && anchors[i].in_code_section;
	}
	if (left_after && region_sweep(region, region->size))
		return region->size;
	return left_inside && region_sweep(region, region->function_size) ? region->function_size : 0;
}

static void list_sites(struct planner *planner, struct region *region, const struct anchor *anchors, size_t count)
{
	struct rewrite *rewrite = planner->rewrite;
	uint32_t swept = prove(region, anchors, count);
	size_t first = rewrite->found;

	for (size_t i = 0; i < count; i++) {
		uint32_t at = anchors[i].address - anchors->start;
		struct site site = {region->bytes + at - rewrite->code, ROUTE_UNPROVEN};

		if ((region->marks[at] & MARK_LENGTH) && !region->is_broken)
			site.route = planner->may_patch ? ROUTE_NO_ROOM : ROUTE_TEXT_RELOCATIONS;
		else if (at >= swept || !(region->marks[at] & MARK_SWEPT) || region_is_inside(region, at))
			continue;
		rewrite->sites[rewrite->found++] = site;
	}
	rewrite->cpu->plan_patches(rewrite, region, rewrite->sites + first, rewrite->found - first);
}

/* The anchors share their start. */
static void plan_region(struct planner *planner, const struct anchor *anchors, size_t count)
{
	const struct anchor *last = &anchors[count - 1];
	uint64_t start = anchors->start;
	uint64_t end = smaller(last->limit, planner->text.address + planner->text.size);

	if (anchor_holds(last) || end - start > REGION_LIMIT)
		end = smaller(end, anchors->end + FUNCTION_MARGIN);
	while (count && anchors[count - 1].address >= end)
		count--;
	if (!count || start < planner->done || start > anchors->address || end - start > REGION_LIMIT)
		return;

	struct region region = {
	        .text = &planner->text,
	        .bytes = planner->text.bytes + (start - planner->text.address),
	        .size = end - start,
	        .function_size = smaller(anchors->end, end) - start,
	        .marks = memset(planner->marks, 0, end - start),
	        .pending = planner->pending,
	};

	planner->done = end;
	list_sites(planner, &region, anchors, count);
}

static void plan_regions(struct planner *planner, const struct anchor *anchors, size_t count)
{
	for (size_t first = 0, next = 0; first < count; first = next) {
		while (next < count && anchors[next].start == anchors[first].start)
			next++;
		if (anchors[first].is_function || anchors[first].in_code_section)
			plan_region(planner, anchors + first, next - first);
	}
}

static void plan_candidates(struct planner *planner, const struct code *code, struct arena *scratch)
{
	struct rewrite *rewrite = planner->rewrite;
	struct text_range *text = &planner->text;
	uint32_t *offsets = reserve(scratch, 0);
	size_t count = code->cpu->search(code->cpu, text->bytes, text->size, offsets, candidate_limit(text->size));

	if (code->cpu->sift)
		count = code->cpu->sift(text->bytes, text->size, offsets, count);
	if (!count)
		return;
	reserve(scratch, count * sizeof *offsets);
	rewrite->sites = reserve(scratch, count * sizeof *rewrite->sites);
	rewrite->resumes = reserve(scratch, count * sizeof *rewrite->resumes);
	rewrite->returns = reserve(scratch, count * sizeof *rewrite->returns);
	rewrite->patches = reserve(scratch, count * code->cpu->patch_size);

	struct anchor *anchors = reserve(scratch, count * sizeof *anchors);

	planner->marks = reserve(scratch, smaller(text->size, REGION_LIMIT));
	planner->pending = reserve(scratch, smaller(text->size, REGION_LIMIT) * sizeof *planner->pending);
	if (text->size <= FAR_SEARCH_LIMIT)
		text->far_targets = reserve(scratch, text->size / 8 + 1);
	for (size_t i = 0; i < count; i++)
		anchors[i].address = text->address + offsets[i];
	anchors_find(code->file, anchors, count);
	planner->done = text->address;
	planner->may_patch = !elf_has_text_relocations(code->file);
	plan_regions(planner, anchors, count);
	if (code->cpu->plan_islands)
		code->cpu->plan_islands(rewrite, code->file, (uintptr_t)text->bytes - text->address);
}

int rewrite_plan(struct rewrite *rewrite, const struct code *code, struct arena *scratch)
{
	struct planner planner = {.rewrite = rewrite, .text.cpu = code->cpu};

	*rewrite = (struct rewrite){
	        .cpu = code->cpu, .code = code->start, .islands = {[0 ... ISLAND_LIMIT - 1].high = UINTPTR_MAX}};
	rewrite->code_size = code->size;
	if (scratch->size - scratch->used < scratch_needed(code))
		return -ENOMEM;
	if (clip_to_segment(&planner.text, code))
		plan_candidates(&planner, code, scratch);
	return 0;
}

void rewrite_emit(struct rewrite *rewrite, const struct rewrite_target *target)
{
	rewrite->detour_count = 0;
	rewrite->cpu->emit(rewrite, target);
}

void rewrite_apply(const struct rewrite *rewrite)
{
	rewrite->cpu->apply(rewrite);
}
