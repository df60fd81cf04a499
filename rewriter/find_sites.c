/*
 * Makes the patch list of a mapping. It searches the code for the bytes of a system call instruction, and each match is
 * a candidate. Only the functions that hold candidates are decoded, to prove which ones really are instructions. The
 * CPU's code then chooses a patch for each.
 */
#include "base/elf/function_bounds.h"
#include "rewriter/function_span.h"

#include <errno.h>
#include <string.h>

/* Sites beyond these limits are not patched, and stay on the trap. */
#define CANDIDATE_LIMIT ((size_t)16384)
#define CODE_LIMIT ((size_t)1 << 30)
#define FAR_SEARCH_LIMIT ((size_t)8 << 20)

#define LONGEST_SITE 4 /* bytes, on any CPU */

/* How many bytes past a function's end are examined: they may be padding, or code that its unwind entry leaves out. */
enum {
	FUNCTION_MARGIN = 64
};

struct finder {
	struct rewrite *rewrite;
	struct text_range text;
	uint8_t *marks;
	uint32_t *pending;
	uint64_t done; /* spans never overlap: the next starts at or after this address */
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
	size_t each_candidate = sizeof(uint32_t) + sizeof(struct function_bounds) + sizeof(struct site) +
	                        code->cpu->patch_size + 2 * sizeof(uintptr_t);
	size_t span = smaller(code_size, SPAN_LIMIT) * (1 + sizeof(uint32_t));
	size_t far_targets = smaller(code_size, FAR_SEARCH_LIMIT) / 8;

	return candidate_limit(code_size) * each_candidate + span + far_targets + ALIGNMENT_SLACK;
}

size_t rewrite_scratch_size(const struct code *code)
{
	return align_up(scratch_needed(code), 4096);
}

/*
 * Unlike arena_take(), this does not zero the memory, so it touches no page. rewrite_list_patches() has checked that
 * the arena is large enough.
 */
static void *reserve(struct arena *scratch, size_t size)
{
	void *start = scratch->base + align_up(scratch->used, 16);

	scratch->used = align_up(scratch->used, 16) + size;
	return start;
}

/* Narrows the mapping to its code segment. A mapping is whole pages, so it may reach past the segment at either end. */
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

/* Finds the matches that start in [from, to), and perhaps one just beyond. The offsets are from the start of the text.
 */
static size_t search_between(const struct text_range *text, size_t from, size_t to, uint32_t *offsets, size_t limit)
{
	size_t end = smaller(to + LONGEST_SITE - 1, text->size);
	size_t count = text->cpu->search(text->cpu, text->bytes + from, end - from, offsets, limit);

	for (size_t i = 0; i < count; i++)
		offsets[i] += from;
	return count;
}

/* The first candidate in [from, to), or `to`. Only a CPU whose instructions may start at any byte has false matches. */
static size_t candidate_between(const struct text_range *text, size_t from, size_t to)
{
	const struct cpu *cpu = text->cpu;

	for (uint32_t match; from < to && search_between(text, from, to, &match, 1); from = match + 1)
		if (!cpu->drop_false_matches || cpu->drop_false_matches(text->bytes, text->size, &match, 1))
			return smaller(match, to);
	return to;
}

bool rewrite_has_candidate(const struct cpu *cpu, const uint8_t *bytes, size_t size, size_t from, size_t to)
{
	return candidate_between(&(struct text_range){.cpu = cpu, .bytes = bytes, .size = size}, from, to) < to;
}

/* The next stretch of the text, at or after `from`, that is in no empty part. It starts at the text's end if none is.
 */
static struct bounds next_stretch(const struct code *code, const struct text_range *text, size_t from)
{
	size_t before_text = (size_t)(text->bytes - code->start), part_size = code_part_size(code->size);
	size_t first = (before_text + from) / part_size, last;

	while (first < CODE_PARTS && code->empty_parts >> first & 1)
		first++;
	for (last = first; last < CODE_PARTS && !(code->empty_parts >> last & 1);)
		last++;
	return (struct bounds){smaller(larger(first * part_size, before_text + from) - before_text, text->size),
	                       smaller(last * part_size - before_text, text->size)};
}

#define FOR_EACH_STRETCH(each, code, text, from)                                                                       \
	for (struct bounds each = next_stretch(code, text, from); (each).start < (text)->size;                         \
	     (each) = next_stretch(code, text, (each).end))

size_t rewrite_first_candidate(const struct code *code)
{
	struct text_range text = {.cpu = code->cpu};

	if (!clip_to_segment(&text, code))
		return code->size;
	FOR_EACH_STRETCH (stretch, code, &text, 0) {
		size_t candidate = candidate_between(&text, stretch.start, stretch.end);

		if (candidate < stretch.end)
			return (size_t)(text.bytes - code->start) + candidate;
	}
	return code->size;
}

/*
 * Follows control flow from the function's start, and falls back on a linear sweep only if that leaves a candidate
 * unexplained. Returns how many bytes a sweep has decoded consistently, or 0.
 */
static uint32_t prove(struct function_span *span, const struct function_bounds *bounds, size_t count)
{
	bool left_inside = false, left_after = false;

	if (bounds->is_function)
		span_follow(span, 0);
	for (size_t i = 0; i < count; i++) {
		uint32_t at = bounds[i].address - bounds->start;

		if ((span->marks[at] & MARK_LENGTH) || span_is_inside(span, at))
			continue;
		left_inside |= at < span->function_size;
		left_after |= at >= span->function_size && bounds[i].in_code_section;
	}
	if (left_after && span_sweep(span, span->size))
		return span->size;
	return left_inside && span_sweep(span, span->function_size) ? span->function_size : 0;
}

static void list_sites(struct finder *finder, struct function_span *span, const struct function_bounds *bounds,
                       size_t count)
{
	struct rewrite *rewrite = finder->rewrite;
	uint32_t swept = prove(span, bounds, count);
	size_t first = rewrite->found;

	for (size_t i = 0; i < count; i++) {
		uint32_t at = bounds[i].address - bounds->start;
		struct site site = {span->bytes + at - rewrite->code, ROUTE_UNPROVEN};

		if ((span->marks[at] & MARK_LENGTH) && !span->is_broken)
			site.route = finder->may_patch ? ROUTE_NO_ROOM : ROUTE_TEXT_RELOCATIONS;
		else if (at >= swept || !(span->marks[at] & MARK_SWEPT) || span_is_inside(span, at))
			continue;
		rewrite->sites[rewrite->found++] = site;
	}
	rewrite->cpu->choose_patches(rewrite, span, rewrite->sites + first, rewrite->found - first);
}

/* Examines the candidates that follow one function's start: all of `bounds` have the same `start`. */
static void examine_span(struct finder *finder, const struct function_bounds *bounds, size_t count)
{
	const struct function_bounds *last = &bounds[count - 1];
	uint64_t start = bounds->start;
	uint64_t end = smaller(last->limit, finder->text.address + finder->text.size);

	if (function_holds_address(last) || end - start > SPAN_LIMIT)
		end = smaller(end, bounds->end + FUNCTION_MARGIN);
	while (count && bounds[count - 1].address >= end)
		count--;
	if (!count || start < finder->done || start > bounds->address || end - start > SPAN_LIMIT)
		return;

	struct function_span span = {
	        .text = &finder->text,
	        .bytes = finder->text.bytes + (start - finder->text.address),
	        .size = end - start,
	        .function_size = smaller(bounds->end, end) - start,
	        .marks = memset(finder->marks, 0, end - start),
	        .pending = finder->pending,
	};

	finder->done = end;
	list_sites(finder, &span, bounds, count);
}

static void examine_spans(struct finder *finder, const struct function_bounds *bounds, size_t count)
{
	for (size_t first = 0, next = 0; first < count; first = next) {
		while (next < count && bounds[next].start == bounds[first].start)
			next++;
		if (bounds[first].is_function || bounds[first].in_code_section)
			examine_span(finder, bounds + first, next - first);
	}
}

static void examine_candidates(struct finder *finder, const struct code *code, struct arena *scratch)
{
	struct rewrite *rewrite = finder->rewrite;
	struct text_range *text = &finder->text;
	uint32_t *offsets = reserve(scratch, 0);
	size_t before_text = (size_t)(text->bytes - code->start);
	size_t from = smaller(larger(code->first_candidate, before_text) - before_text, text->size);
	size_t count = 0, limit = candidate_limit(text->size);

	FOR_EACH_STRETCH (stretch, code, text, from)
		count += search_between(text, stretch.start, stretch.end, offsets + count, limit - count);
	if (code->cpu->drop_false_matches)
		count = code->cpu->drop_false_matches(text->bytes, text->size, offsets, count);
	if (!count)
		return;
	reserve(scratch, count * sizeof *offsets);
	rewrite->sites = reserve(scratch, count * sizeof *rewrite->sites);
	rewrite->resumes = reserve(scratch, count * sizeof *rewrite->resumes);
	rewrite->returns = reserve(scratch, count * sizeof *rewrite->returns);
	rewrite->patches = reserve(scratch, count * code->cpu->patch_size);

	struct function_bounds *bounds = reserve(scratch, count * sizeof *bounds);

	finder->marks = reserve(scratch, smaller(text->size, SPAN_LIMIT));
	finder->pending = reserve(scratch, smaller(text->size, SPAN_LIMIT) * sizeof *finder->pending);
	if (text->size <= FAR_SEARCH_LIMIT)
		text->far_targets = reserve(scratch, text->size / 8 + 1);
	for (size_t i = 0; i < count; i++)
		bounds[i].address = text->address + offsets[i];
	function_bounds_find(code->file, bounds, count);
	finder->done = text->address;
	finder->may_patch = !elf_has_text_relocations(code->file);
	examine_spans(finder, bounds, count);
	if (code->cpu->assign_islands)
		code->cpu->assign_islands(rewrite, code->file, (uintptr_t)text->bytes - text->address);
}

int rewrite_list_patches(struct rewrite *rewrite, const struct code *code, struct arena *scratch)
{
	struct finder finder = {.rewrite = rewrite, .text.cpu = code->cpu};

	*rewrite = (struct rewrite){
	        .cpu = code->cpu, .code = code->start, .islands = {[0 ... ISLAND_LIMIT - 1].high = UINTPTR_MAX}};
	rewrite->code_size = code->size;
	if (scratch->size - scratch->used < scratch_needed(code))
		return -ENOMEM;
	if (clip_to_segment(&finder.text, code))
		examine_candidates(&finder, code, scratch);
	return 0;
}

void rewrite_emit(struct rewrite *rewrite, const struct rewrite_target *target)
{
	rewrite->translation_count = 0;
	rewrite->cpu->emit(rewrite, target);
}

void rewrite_apply(const struct rewrite *rewrite)
{
	rewrite->cpu->apply(rewrite);
}
