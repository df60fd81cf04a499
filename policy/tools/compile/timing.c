/* Compiles the conditions on when a rule decides: chance, nth and after. */
#include "policy/tools/compile/arguments.h"

#include <stdlib.h>

static uint32_t add_range(struct compiler *compiler, uint8_t field, uint64_t low, uint64_t high)
{
	return add_test(compiler,
	                (struct test){.kind = TEST_RANGE, .field = field, .bits = 64, .low = low, .span = high - low});
}

bool compile_ordinal(struct compiler *compiler, struct term *term, int64_t *ordinal)
{
	if (!value_integer(compiler, term, FAMILY_NONE, ordinal))
		return false;
	if (*ordinal < 1)
		ERROR(compiler, term, "nth counts calls from 1");
	return *ordinal >= 1;
}

static uint32_t compile_nth(struct compiler *compiler, struct term *term, const void *unused)
{
	struct term *first = term->kind == TERM_RANGE ? term->children : term;
	int64_t low, high;

	(void)unused;
	if (!compile_ordinal(compiler, first, &low) ||
	    !compile_ordinal(compiler, term->kind == TERM_RANGE ? first->next : first, &high))
		return 0;
	if (low > high)
		ERROR(compiler, term, "this range is empty: the lower end comes first");
	return add_range(compiler, FIELD_ORDINAL, low, high);
}

static uint32_t compile_after(struct compiler *compiler, struct term *term)
{
	int64_t spared;

	if (!value_integer(compiler, term, FAMILY_NONE, &spared))
		return 0;
	if (spared < 0)
		ERROR(compiler, term, "after takes a number of calls, from 0");
	return add_range(compiler, FIELD_ORDINAL, (uint64_t)spared + 1, UINT64_MAX);
}

static uint32_t compile_chance(struct compiler *compiler, struct term *term)
{
	const char *text = term->kind == TERM_VARIABLE ? value_string(compiler, term) : term->text;
	char *end;

	if (!text)
		return 0;

	double chance = strtod(text, &end);

	if (term->kind == TERM_STRING || end == text || *end || !(chance >= 0 && chance <= 1)) {
		ERROR(compiler, term, "chance takes a number from 0 to 1, such as 0.05");
		return 0;
	}
	return add_range(compiler, FIELD_DIE, 0, (uint64_t)(chance * DIE_FACES));
}

uint32_t compile_timing(struct compiler *compiler, const struct term *conditions, uint32_t others)
{
	const struct term *first = NULL;
	struct chain chain = {0};

	for (const struct term *condition = conditions; condition; condition = condition->next) {
		if (!term_is_timing(condition))
			continue;
		first = first ? first : condition;
		if (term_is(condition, TERM_FORM, "nth"))
			chain_add(compiler, &chain, compile_logic(compiler, condition->children, compile_nth, NULL));
		else if (term_is(condition, TERM_FORM, "after"))
			chain_add(compiler, &chain, compile_after(compiler, condition->children));
		else
			chain_add(compiler, &chain, compile_chance(compiler, condition->children));
	}
	if (!first)
		return others;
	if (compiler->counter_count == COUNTER_LIMIT)
		ERROR(compiler, first,
		      "more than %d rules have chance, nth or after; nth takes a list, as in any(3, 7..9)",
		      COUNTER_LIMIT);
	return add_test(compiler, (struct test){.kind = TEST_TIMING,
	                                        .next = others,
	                                        .operand = chain.first,
	                                        .value = compiler->counter_count++});
}
