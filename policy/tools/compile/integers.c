/* Compiles the tests on integer arguments. All come down to masks and ranges, which a seccomp filter can test too. */
#include "policy/describe/families.h"
#include "policy/tools/compile/arguments.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>

#define ACCESS_BITS (PROT_READ | PROT_WRITE | PROT_EXEC) /* and likewise R_OK, W_OK and X_OK */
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

/*
 * The flags that an exact comparison ignores: they grant nothing, and one C library sets them where another does not.
 */
static uint64_t ignored_bits(const struct parameter *parameter)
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

/* The constant that a term names, unless that is a mask, which stands for its bits. */
static const struct constant *named_value(const struct term *term)
{
	bool is_mask = term_is(term, TERM_NAME, "O_ACCMODE") || term_is(term, TERM_NAME, "S_IFMT") ||
	               term_is(term, TERM_NAME, "CSIGNAL");

	return term->kind == TERM_NAME && !is_mask ? constant_find(term->text) : NULL;
}

/*
 * Some arguments hold a value beside their flags, such as an open's access mode. Returns the bits of that value if the
 * term names one, or 0 if the term is only flags.
 *
 * A plain number gets only the family's `field`, because a converted seccomp mask is written in numbers and means bits.
 */
static uint64_t value_bits(const struct compiler *compiler, const struct parameter *parameter, const struct term *term,
                           uint64_t value)
{
	const struct family *family = &family_table[parameter->family];
	const struct constant *named = named_value(term);
	uint64_t bits = family->field;

	if (term->kind == TERM_NAME && !named && value)
		return 0;
	switch (parameter->family) {
	case FAMILY_MAP:
		bits = named && value ? bits : 0;
		break;
	case FAMILY_MODE:
		bits = named && compiler->operation == OP_mknod ? S_IFMT : 0;
		break;
	case FAMILY_CLONE:
		bits = named ? CLONE_SIGNAL_BITS : bits;
		break;
	case FAMILY_SCHEDULER: /* SCHED_RESET_ON_FORK and IPC_64 are flags beside the value */
	case FAMILY_IPC_CONTROL:
		bits = named ? UINT8_MAX : 0;
		break;
	default:
		if (named && named->family == parameter->family && family->style == STYLE_VALUES)
			bits = width_mask(parameter);
	}
	return value & bits || !value ? bits : 0;
}

/* What has(), lacks() and within() list: plain bits, and a test for each value that they name. */
struct flags {
	uint64_t bits, value_bits;
	struct chain values;
	bool names_none; /* PROT_NONE or F_OK */
};

static void add_value(struct compiler *compiler, const struct parameter *parameter, struct flags *flags, uint64_t bits,
                      uint64_t value)
{
	flags->value_bits |= bits;
	chain_add(compiler, &flags->values, mask_test(compiler, parameter, bits, value));
	/* To the kernel, a file without a type is a regular one, and a validated shared mapping is a shared one. */
	if (parameter->family == FAMILY_MODE && value == S_IFREG)
		chain_add(compiler, &flags->values, mask_test(compiler, parameter, bits, 0));
	if (parameter->family == FAMILY_MAP && value == MAP_SHARED)
		chain_add(compiler, &flags->values, mask_test(compiler, parameter, bits, MAP_SHARED_VALIDATE));
}

static void gather(struct compiler *compiler, struct term *list, const struct parameter *parameter, struct flags *flags)
{
	uint64_t value;

	for (; list && !compiler->workspace.halted; list = list->next) {
		if (list->kind == TERM_FLAGS) {
			gather(compiler, list->children, parameter, flags);
		} else if (value_for(compiler, list, parameter, &value)) {
			uint64_t bits = value_bits(compiler, parameter, list, value);

			flags->bits |= value & ~bits;
			flags->names_none |= term_is(list, TERM_NAME, "PROT_NONE") || term_is(list, TERM_NAME, "F_OK");
			if (bits)
				add_value(compiler, parameter, flags, bits, value);
		}
	}
}

/*
 * Some of mount's flags choose what it does, and the kernel heeds only the first of MS_REMOUNT, MS_BIND, a propagation
 * type and MS_MOVE. It also drops an old magic number, which has the bits of two propagation types.
 */
static void add_mount_precedence(struct compiler *compiler, const struct parameter *parameter, uint64_t listed,
                                 struct chain *all)
{
	uint64_t propagation = MS_SHARED | MS_PRIVATE | MS_SLAVE | MS_UNBINDABLE, earlier = MS_REMOUNT | MS_BIND;

	if (listed & (propagation | MS_MOVE) && !(listed & earlier))
		chain_add(compiler, all, mask_test(compiler, parameter, earlier, 0));
	if (listed & MS_MGC_VAL && (listed & MS_MGC_MSK) != MS_MGC_VAL) {
		uint32_t magic = mask_test(compiler, parameter, MS_MGC_MSK, MS_MGC_VAL);

		chain_add(compiler, all, chain_close(compiler, (struct chain){magic, magic}, TEST_NOT));
	}
}

static uint32_t compile_flags(struct compiler *compiler, struct term *form, const struct parameter *parameter)
{
	struct flags flags = {0};
	struct chain all = {0};
	bool has = term_is(form, TERM_FORM, "has"), within = term_is(form, TERM_FORM, "within");

	if (!check_count(compiler, form, 1, SIZE_MAX))
		return 0;
	gather(compiler, form->children, parameter, &flags);
	/* PROT_NONE and F_OK are the absence of the three kinds of access. */
	if (flags.names_none && !within && !(flags.bits & ACCESS_BITS))
		add_value(compiler, parameter, &flags, ACCESS_BITS, 0);
	uint32_t values = chain_close(compiler, flags.values, TEST_ANY);

	if (within)
		chain_add(
		        compiler, &all,
		        mask_test(compiler, parameter, ~(flags.bits | ignored_bits(parameter) | flags.value_bits), 0));
	else if (flags.bits)
		chain_add(compiler, &all, mask_test(compiler, parameter, flags.bits, has ? flags.bits : 0));
	if (has && parameter->family == FAMILY_MOUNT && named_value(form->children->children ?: form->children))
		add_mount_precedence(compiler, parameter, flags.bits, &all);
	if (values && !has && !within)
		values = chain_close(compiler, (struct chain){values, values}, TEST_NOT);
	chain_add(compiler, &all, values);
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
	/* Apart from the ignored bits, a socket's type is one value, so no further flag can get past the rule. */
	if (family_table[parameter->family].style == STYLE_FLAGS && parameter->family != FAMILY_SOCKET_TYPE &&
	    !compiler->permits && !compiler->negated)
		WARN(compiler, term,
		     "exact flags under a refusing action: one more flag gets past this rule; has(...) "
		     "refuses them whatever other flags are set");
	return mask_test(compiler, parameter, ~ignored_bits(parameter), value);
}

/* How a chain turns out if only the `known` bits of an open's flags are known. */
static enum answer chain_answer(const struct compiler *compiler, uint32_t chain, bool any, uint64_t known,
                                uint64_t flags)
{
	enum answer decisive = any ? ANSWER_YES : ANSWER_NO, result = any ? ANSWER_NO : ANSWER_YES;

	for (const struct test *test; chain; chain = test->next) {
		enum answer answer = ANSWER_UNKNOWN;

		test = test_at(compiler, chain);
		if (test->kind == TEST_ALL || test->kind == TEST_ANY || test->kind == TEST_NOT)
			answer = chain_answer(compiler, test->operand, test->kind == TEST_ANY, known, flags);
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
		if (chain_answer(compiler, chain, false, ways[i].known, ways[i].flags) != ANSWER_NO)
			access |= ways[i].access;
	return access;
}
