#include "rewriter/region.h"

/* Whether the bytes after a call or a system call are code, though it might never return. */
static bool returns_to_code(const struct region *region, uint32_t at, const struct instruction *instruction)
{
	uint32_t next = at + instruction->length;
	int64_t target = region_target(at, instruction);
	struct instruction following;

	if (next >= region->size || (region->marks[next] & MARK_REFERENCED))
		return false;
	/* Assembly code calls over data to learn its address. */
	if (next < region->function_size)
		return instruction->reference != REFERS_FAR || target <= next || target >= region->function_size;
	if (instruction->flow == FLOW_CALL && next == region->function_size)
		return false;
	/* Nothing says where this function ends, so take padding for its end. */
	return region_decode(region, next, &following) &&
	       !region->text->cpu->is_padding(region->bytes + next, following.length);
}

static bool goes_on(const struct region *region, uint32_t at, const struct instruction *instruction)
{
	if (instruction->flow <= FLOW_BRANCH)
		return true;
	return instruction->flow != FLOW_JUMP && instruction->flow != FLOW_END &&
	       returns_to_code(region, at, instruction);
}

static uint32_t skim(struct region *region, uint32_t at)
{
	return region->text->cpu->skim ? region->text->cpu->skim(region, at) : at;
}

static void follow_block(struct region *region, uint32_t at)
{
	struct instruction instruction;

	for (at = skim(region, at); at < region->size && !(region->marks[at] & MARK_LENGTH);
	     at = skim(region, at + instruction.length)) {
		if (!region_decode(region, at, &instruction)) {
			region->is_broken |= region->size - at >= INSTRUCTION_LIMIT;
			return;
		}
		region->marks[at] |= instruction.length;

		int64_t target = region_target(at, &instruction);

		if (instruction.reference != REFERS_NOWHERE && region_has(region, target)) {
			if (instruction.reference == REFERS_OPERAND)
				region->marks[target] |= MARK_REFERENCED;
			else
				region_join(region, target);
		}
		if (!goes_on(region, at, &instruction))
			return;
	}
}

void region_follow(struct region *region, uint32_t root)
{
	region_join(region, root);
	while (region->pending_count)
		follow_block(region, region->pending[--region->pending_count]);
}

bool region_is_inside(const struct region *region, uint32_t at)
{
	for (uint32_t back = 1; back < INSTRUCTION_LIMIT && back <= at; back++)
		if ((region->marks[at - back] & MARK_LENGTH) > back)
			return true;
	return false;
}

bool region_is_free(const struct region *region, uint32_t at, uint32_t length)
{
	for (uint32_t i = 1; i < length; i++)
		if (region->marks[at + i] & ~MARK_SWEPT)
			return false;
	return !(region->marks[at] & (MARK_TAKEN | MARK_REFERENCED)) && !region_is_inside(region, at);
}

bool region_previous(const struct region *region, uint32_t at, uint32_t *previous)
{
	for (uint32_t back = 1; back <= INSTRUCTION_LIMIT && back <= at; back++) {
		if ((region->marks[at - back] & MARK_LENGTH) == back) {
			*previous = at - back;
			return true;
		}
	}
	return false;
}
