#include "guards/floor/visible_call.h"

#include "policy/core/tables/rows.h"

#include <linux/seccomp.h>

#define PERMISSION_BITS 07777UL

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "an argument's low word comes first");

void plain_arguments(struct value arguments[CALL_ARGUMENTS], unsigned hidden)
{
	for (unsigned i = 0; i < CALL_ARGUMENTS; i++)
		arguments[i] = hidden >> i & 1 ? VALUE_UNKNOWN : (struct value){.argument = i, .live = UINT64_MAX};
}

/* A test has the width of its own spelling, so it seldom looks at the copies of a sign bit. */
static struct value as_read(struct value value, const struct parameter *parameter)
{
	uint64_t above = ~(UINT64_MAX >> (64 - parameter->bits));

	/* The kernel is given a copy of what these point to. */
	if (parameter->kind > VALUE_POINTER)
		return VALUE_UNKNOWN;
	value_fix(&value, above, 0);
	if (parameter->is_signed)
		value.unknown |= above;
	return value;
}

static struct value derived(enum operation_id operation, unsigned field, struct value value)
{
	if (((operation == OP_chmod || operation == OP_fchmod) && field == FIELD_chmod_mode) ||
	    (operation == OP_mkdir && field == FIELD_mkdir_mode)) {
		value_fix(&value, ~PERMISSION_BITS, 0);
		return value;
	}
	/* For some commands it is an int. */
	if (operation == OP_fcntl)
		return as_read(value, &(struct parameter){.bits = 32, .is_signed = true});
	/* What an open ignores depends on its flags; permitted_arguments.c takes the cases apart. */
	return operation == OP_open ? value : VALUE_UNKNOWN;
}

struct visible_call visible_call_of(enum call_id call, const struct value arguments[CALL_ARGUMENTS])
{
	const struct spelling *spelling = call_spelling(call);
	const struct call_row *row = &call_rows[call];
	struct visible_call visible = {.call = call};

	for (unsigned i = 0; i < spelling->count; i++) {
		visible.fields[FIELD_ARGUMENT + i] = arguments[i];
		if (spelling_arguments(spelling)[i].field != NO_FIELD)
			visible.fields[spelling_arguments(spelling)[i].field] =
			        as_read(arguments[i], &spelling_arguments(spelling)[i]);
	}
	for (unsigned i = 0; i < row->fixed_count; i++) {
		const struct fixed_field *fixed = &fixed_fields[row->first_fixed + i];

		visible.fields[fixed->field] = (struct value){.fixed = (uint64_t)(int64_t)fixed->value};
	}
	for (unsigned field = 0; field < OPERATION_FIELDS; field++)
		if (row->copied >> field & 1)
			visible.fields[field] = VALUE_UNKNOWN;
		else if (row->derived >> field & 1)
			visible.fields[field] = derived(spelling->operation, field, visible.fields[field]);
	return visible;
}

static decision in_doubt(struct outcomes to)
{
	return to.doubt_holds ? to.yes : to.no;
}

static unsigned low_word(struct value value)
{
	return offsetof(struct seccomp_data, args) + sizeof(uint64_t) * value.argument;
}

decision value_has(struct decisions *decisions, struct value value, uint64_t mask, uint64_t bits, struct outcomes to)
{
	if ((value.fixed ^ bits) & mask & ~(value.live | value.unknown))
		return to.no;

	decision next = mask & value.unknown ? in_doubt(to) : to.yes;

	mask &= value.live;
	next = decide_bits(decisions, low_word(value) + 4, mask >> 32, (bits & mask) >> 32, next, to.no);
	return decide_bits(decisions, low_word(value), mask, bits & mask, next, to.no);
}

/* For a value whose other bits are zero. */
static decision at_least(struct decisions *decisions, struct value value, uint64_t least, decision then,
                         decision otherwise)
{
	uint32_t mask = value.live >> 32, high = least >> 32;
	unsigned offset = low_word(value) + 4;
	decision next = decide_at_least(decisions, low_word(value), value.live, least, then, otherwise);

	next = decide_at_least(decisions, offset, mask, high, next, otherwise);
	return high == UINT32_MAX ? next : decide_at_least(decisions, offset, mask, high + 1, then, next);
}

static decision in_range(struct decisions *decisions, struct value value, const struct test *test, struct outcomes to)
{
	uint64_t width = UINT64_MAX >> (64 - test->bits);
	uint64_t low = test->low & width, end = (low + test->span + 1) & width;

	value_fix(&value, ~width, 0);
	if (test->span >= width)
		return to.yes;
	if (value.unknown || (value.live && value.fixed))
		return in_doubt(to);
	if (!value.live)
		return ((value.fixed - low) & width) <= test->span ? to.yes : to.no;
	if (low < end)
		return at_least(decisions, value, low, at_least(decisions, value, end, to.no, to.yes), to.no);
	/* It runs through the highest value, as -1..1 does. */
	return at_least(decisions, value, low, to.yes, at_least(decisions, value, end, to.no, to.yes));
}

static decision test_passes(struct decisions *decisions, const struct policy_image *policy,
                            const struct visible_call *visible, const struct test *test, struct outcomes to)
{
	switch (test->kind) {
	case TEST_ALL:
		return chain_passes(decisions, policy, visible, test->operand, to);
	case TEST_ANY:
		for (uint32_t one = test->operand; one; one = image_test(policy, one)->next)
			to.no = test_passes(decisions, policy, visible, image_test(policy, one), to);
		return to.no;
	case TEST_NOT:
		return chain_passes(decisions, policy, visible, test->operand,
		                    (struct outcomes){to.no, to.yes, !to.doubt_holds});
	case TEST_MASK:
		return value_has(decisions, visible->fields[test->field], test->mask, test->value, to);
	case TEST_RANGE:
		return in_range(decisions, visible->fields[test->field], test, to);
	default:
		return in_doubt(to);
	}
}

/* The tests come out in the reverse order, which changes no answer. */
decision chain_passes(struct decisions *decisions, const struct policy_image *policy,
                      const struct visible_call *visible, uint32_t chain, struct outcomes to)
{
	for (; chain; chain = image_test(policy, chain)->next)
		to.yes = test_passes(decisions, policy, visible, image_test(policy, chain), to);
	return to.yes;
}
