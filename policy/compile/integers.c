/* Tests on integers. All come down to masks and ranges, which is also what seccomp can hold. */
#include "policy/compile/arguments.h"
#include "policy/tables/families.h"

#include <fcntl.h>

#define OPEN_CHANGES (O_CREAT | O_TRUNC | (O_TMPFILE & ~O_DIRECTORY))

static uint32_t mask_test(struct compiler *compiler, const struct parameter *parameter, uint64_t mask, uint64_t value)
{
	mask &= width_mask(parameter);
	return add_test(compiler, (struct test){.kind = TEST_MASK,
	                                        .field = parameter->field,
	                                        .bits = parameter->bits,
	                                        .mask = mask,
	                                        .value = value & mask});
}

/* The bits that grant nothing, and that one C library sets where another does not. */
static uint64_t idle_bits(const struct parameter *parameter)
{
	switch (parameter->family) {
	case FAMILY_OPEN:
	case FAMILY_DESCRIPTOR:
		/* On a 64-bit CPU the C library's O_LARGEFILE is 0. */
		return O_CLOEXEC | O_NOCTTY | O_NONBLOCK | constant_find("O_LARGEFILE")->value;
	case FAMILY_SOCKET_TYPE:
	case FAMILY_SOCKET_FLAGS:
		return SOCK_CLOEXEC | SOCK_NONBLOCK;
	default:
		return 0;
	}
}

/* The low bits that hold one value, like an open's access mode. MAP_SHARED_VALIDATE is rightly MAP_SHARED and more. */
static uint64_t mode_bits(const struct parameter *parameter)
{
	return parameter->family == FAMILY_MAP ? 0 : family_table[parameter->family].field;
}

/* What has(), lacks() and within() list: plain bits, and a test for each mode that they name. */
struct flags {
	uint64_t bits;
	struct chain modes;
};

static void gather(struct compiler *compiler, struct term *list, const struct parameter *parameter, struct flags *flags)
{
	uint64_t mode = mode_bits(parameter), value;

	for (; list && !compiler->workspace.halted; list = list->next) {
		if (list->kind == TERM_FLAGS) {
			gather(compiler, list->children, parameter, flags);
		} else if (value_for(compiler, list, parameter, &value)) {
			flags->bits |= value & ~mode;
			if (mode && (value & mode || !value))
				chain_add(compiler, &flags->modes, mask_test(compiler, parameter, mode, value));
		}
	}
}

static uint32_t compile_flags(struct compiler *compiler, struct term *form, const struct parameter *parameter)
{
	struct flags flags = {0};
	struct chain all = {0};

	if (!check_count(compiler, form, 1, SIZE_MAX))
		return 0;
	gather(compiler, form->children, parameter, &flags);
	uint32_t modes = chain_close(compiler, flags.modes, TEST_ANY);

	if (term_is(form, TERM_FORM, "within")) {
		uint64_t free = flags.bits | idle_bits(parameter) | (modes ? mode_bits(parameter) : 0);

		chain_add(compiler, &all, mask_test(compiler, parameter, ~free, 0));
	} else if (flags.bits) {
		chain_add(compiler, &all,
		          mask_test(compiler, parameter, flags.bits, term_is(form, TERM_FORM, "has") ? flags.bits : 0));
	}
	if (modes && term_is(form, TERM_FORM, "lacks"))
		modes = chain_close(compiler, (struct chain){modes, modes}, TEST_NOT);
	chain_add(compiler, &all, modes);
	return chain_close(compiler, all, TEST_ALL);
}

static uint32_t compile_range(struct compiler *compiler, struct term *range, const struct parameter *parameter)
{
	uint64_t low, high;
	int64_t from, to;
	bool valid = value_for(compiler, range->children, parameter, &low);

	if (!value_for(compiler, range->children->next, parameter, &high) || !valid ||
	    !value_integer(compiler, range->children, 0, &from) ||
	    !value_integer(compiler, range->children->next, 0, &to))
		return 0;
	if (from < 0 || parameter->is_signed ? from > to : low > high)
		ERROR(compiler, range, "this range is empty: its low end comes first");
	return add_test(compiler, (struct test){.kind = TEST_RANGE,
	                                        .field = parameter->field,
	                                        .bits = parameter->bits,
	                                        .low = low,
	                                        .span = (high - low) & width_mask(parameter)});
}

uint32_t compile_integer(struct compiler *compiler, struct term *term, const struct parameter *parameter)
{
	uint64_t value;

	if (term_is(term, TERM_FORM, "has") || term_is(term, TERM_FORM, "lacks") || term_is(term, TERM_FORM, "within"))
		return compile_flags(compiler, term, parameter);
	if (term->kind == TERM_RANGE)
		return compile_range(compiler, term, parameter);
	if (term_is(term, TERM_NAME, "readonly")) {
		if (parameter->family != FAMILY_OPEN)
			ERROR(compiler, term, "readonly describes the flags of an open, and this is '%s'",
			      parameter->name);
		return mask_test(compiler, parameter, O_ACCMODE | OPEN_CHANGES, 0);
	}
	if (!value_for(compiler, term, parameter, &value))
		return 0;
	/* Apart from its idle bits, a socket's type is one value. */
	if (family_table[parameter->family].style == STYLE_FLAGS && parameter->family != FAMILY_SOCKET_TYPE &&
	    !compiler->permits && !compiler->negated)
		WARN(compiler, term,
		     "exact flags under a refusing action: one more flag gets past this rule; has(...) "
		     "refuses them in any company");
	return mask_test(compiler, parameter, ~idle_bits(parameter), value);
}

/* How a chain turns out if only the `known` bits of an open's flags are known. */
static enum answer outcome(const struct compiler *compiler, uint32_t chain, bool any, uint64_t known, uint64_t flags)
{
	enum answer decisive = any ? ANSWER_YES : ANSWER_NO, result = any ? ANSWER_NO : ANSWER_YES;

	for (const struct test *test; chain; chain = test->next) {
		enum answer answer = ANSWER_UNKNOWN;

		test = test_at(compiler, chain);
		if (test->kind == TEST_ALL || test->kind == TEST_ANY || test->kind == TEST_NOT)
			answer = outcome(compiler, test->operand, test->kind == TEST_ANY, known, flags);
		if (test->kind == TEST_NOT && answer != ANSWER_UNKNOWN)
			answer = answer == ANSWER_NO ? ANSWER_YES : ANSWER_NO;
		if (test->kind == TEST_MASK && test->field == FIELD_open_flags)
			answer = (flags ^ test->value) & test->mask & known ? ANSWER_NO
			         : test->mask & ~known                      ? ANSWER_UNKNOWN
			                                                    : ANSWER_YES;
		if (answer == decisive)
			return answer;
		if (answer == ANSWER_UNKNOWN)
			result = answer;
	}
	return result;
}

unsigned open_access(const struct compiler *compiler, uint32_t chain)
{
	static const struct {
		uint32_t known, flags;
		uint8_t access;
	} ways[] = {
	        {O_ACCMODE, O_RDONLY, ACCESS_READ},
	        {O_ACCMODE, O_WRONLY, ACCESS_WRITE},
	        {O_ACCMODE, O_RDWR, ACCESS_READ | ACCESS_WRITE},
	        {O_CREAT, O_CREAT, ACCESS_WRITE},
	        {O_TRUNC, O_TRUNC, ACCESS_WRITE},
	};
	unsigned access = 0;

	for (size_t i = 0; i < COUNT(ways); i++)
		if (outcome(compiler, chain, false, ways[i].known, ways[i].flags) != ANSWER_NO)
			access |= ways[i].access;
	return access;
}
