/* Tells what code a range of addresses holds, and updates the objects when the program changes its mappings. */
#include "policy/core/eval/handlers.h"
#include "sandboxd/runtime/code/code.h"
#include "sandboxd/runtime/code/code_ranges.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/memory/zone.h"

enum overlap code_overlap(uintptr_t start, size_t size)
{
	enum overlap overlap = OVERLAP_NOTHING;

	for (const struct code_range *range = code_ranges_from(start); size && range;
	     range = code_ranges_from(range->end)) {
		if (range->start > start && range->start - start >= size)
			break;
		if (range->is_island)
			return OVERLAP_ISLAND;
		overlap = OVERLAP_CODE;
	}
	return overlap;
}

bool code_covers(uintptr_t start, size_t size)
{
	for (uintptr_t at = start; at - start < size;) {
		const struct code_range *range = code_ranges_at(at);

		if (!range || range->is_island)
			return false;
		at = range->end;
	}
	return true;
}

uintptr_t code_relay_page(uintptr_t start, size_t size)
{
	uintptr_t end = start + smaller(size, UINTPTR_MAX - start);

	for (const struct code_range *range = code_ranges_from(start); range && range->start < end;
	     range = code_ranges_from(range->end)) {
		const struct loaded *owner = range->owner;

		/* In an object that has relays, every translation inside the code belongs to a relay. */
		for (size_t i = 0; owner->relayed.end && !range->is_island && i < owner->translation_count; i++) {
			const struct translation *each = &owner->translations[i];
			uintptr_t page = larger(align_down(each->start, page_size), larger(start, range->start));

			if (page < each->start + each->size && page < smaller(end, range->end))
				return page;
		}
	}
	return 0;
}

/* A relay and its site lie in different pages, and neither works once the other's page has changed. */
void code_will_change(uintptr_t start, size_t size)
{
	uintptr_t end = start + smaller(size, UINTPTR_MAX - start);

	for (struct code_range *range = code_ranges_from(start); range && range->start < end;
	     range = code_ranges_from(range->end))
		if (start < range->owner->relayed.end && end > range->owner->relayed.start)
			patch_retire_relays(range->owner);
}

/*
 * Cuts [start, end) out of one code range. If memory is too short to keep both remaining pieces, the second becomes
 * unknown code.
 */
static void cut(struct code_range *range, uintptr_t start, uintptr_t end)
{
	struct code_range whole = *range;

	patch_forget_sites(whole.owner, larger(start, whole.start), smaller(end, whole.end));
	code_ranges_delete(range);
	whole.owner->range_count--;
	if (whole.start < start)
		whole.owner->range_count +=
		        code_ranges_add((struct code_range){whole.start, start, whole.owner, false});
	if (end < whole.end)
		whole.owner->range_count += code_ranges_add((struct code_range){end, whole.end, whole.owner, false});
	if (!whole.owner->range_count)
		code_destroy(whole.owner);
}

void code_remove(uintptr_t start, size_t size)
{
	uintptr_t end = start + align_up(size, page_size);

	for (struct code_range *range = code_ranges_from(start); range && range->start < end;) {
		uintptr_t next = range->end;

		if (!range->is_island) {
			cut(range, start, end);
			code_next_generation();
		}
		range = next < end ? code_ranges_from(next) : NULL;
	}
}

static void undo(uintptr_t start, size_t size, bool is_copy)
{
	uintptr_t end = start + align_up(size, page_size);

	for (struct code_range *range = code_ranges_from(start); range && range->start < end;
	     range = code_ranges_from(range->end)) {
		uintptr_t from = larger(start, range->start), to = smaller(end, range->end);

		if (range->is_island)
			continue;
		/*
		 * A site may straddle two pages, with its patch in the first, so that page is reverted too. It is left
		 * alone if the policy has hooks, since reverting it could erase one.
		 */
		if (!is_copy && from > range->start && patch_is_site(from + 1) && !image_hook_count(sandbox.policy))
			from -= page_size;
		patch_undo(range->owner, from, to, is_copy);
	}
}

void code_restore(uintptr_t start, size_t size)
{
	undo(start, size, false);
}

void code_give_up(uintptr_t start, size_t size)
{
	/*
	 * Under `guard exec` the new pages must not count as an object's code. Once forgotten, they can never be made
	 * executable.
	 */
	if (sandbox.settings->guard_exec && !sandbox.settings->audit)
		code_remove(start, size);
	else
		undo(start, size, true);
}
