#include "rewriter/function_span.h"

/*
 * Whether the bytes after a call or a system call can be taken for code. The call might never return, and then data may
 * follow it.
 */
static bool returns_to_code(const struct function_span *span, uint32_t at, const struct instruction *instruction)
{
	uint32_t next = at + instruction->length;
	int64_t target = span_target(at, instruction);
	struct instruction following;

	if (next >= span->size || (span->marks[next] & MARK_REFERENCED))
		return false;
	/* Assembly code may call over inline data, to get the data's address as the return address. */
	if (next < span->function_size)
		return instruction->reference != REFERS_FAR || target <= next || target >= span->function_size;
	if (instruction->flow == FLOW_CALL && next == span->function_size)
		return false;
	/* No table says where this function ends, so assume that padding marks its end. */
	return span_decode(span, next, &following) &&
	       !span->text->cpu->is_padding(span->bytes + next, following.length);
}

static bool goes_on(const struct function_span *span, uint32_t at, const struct instruction *instruction)
{
	if (instruction->flow <= FLOW_BRANCH)
		return true;
	return instruction->flow != FLOW_JUMP && instruction->flow != FLOW_END &&
	       returns_to_code(span, at, instruction);
}

static uint32_t follow_fast(struct function_span *span, uint32_t at)
{
	return span->text->cpu->follow_fast ? span->text->cpu->follow_fast(span, at) : at;
}

static void follow_block(struct function_span *span, uint32_t at)
{
	struct instruction instruction;

	for (at = follow_fast(span, at); at < span->size && !(span->marks[at] & MARK_LENGTH);
	     at = follow_fast(span, at + instruction.length)) {
		if (!span_decode(span, at, &instruction)) {
			span->is_broken |= span->size - at >= INSTRUCTION_LIMIT;
			return;
		}
		span->marks[at] |= instruction.length;

		int64_t target = span_target(at, &instruction);

		if (instruction.reference != REFERS_NOWHERE && span_has(span, target)) {
			if (instruction.reference == REFERS_OPERAND)
				span->marks[target] |= MARK_REFERENCED;
			else
				span_join(span, target);
		}
		if (!goes_on(span, at, &instruction))
			return;
	}
}

void span_follow(struct function_span *span, uint32_t root)
{
	span_join(span, root);
	while (span->pending_count)
		follow_block(span, span->pending[--span->pending_count]);
}

bool span_is_inside(const struct function_span *span, uint32_t at)
{
	for (uint32_t back = 1; back < INSTRUCTION_LIMIT && back <= at; back++)
		if ((span->marks[at - back] & MARK_LENGTH) > back)
			return true;
	return false;
}

bool span_is_free(const struct function_span *span, uint32_t at, uint32_t length)
{
	for (uint32_t i = 1; i < length; i++)
		if (span->marks[at + i] & ~MARK_SWEPT)
			return false;
	return !(span->marks[at] & (MARK_TAKEN | MARK_REFERENCED)) && !span_is_inside(span, at);
}

bool span_previous(const struct function_span *span, uint32_t at, uint32_t *previous)
{
	for (uint32_t back = 1; back <= INSTRUCTION_LIMIT && back <= at; back++) {
		if ((span->marks[at - back] & MARK_LENGTH) == back) {
			*previous = at - back;
			return true;
		}
	}
	return false;
}
