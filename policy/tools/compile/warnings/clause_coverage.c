/*
 * Compares the tests of two clauses. Throughout, `wide` is the one that may cover, and `narrow` the one to be covered.
 */
#include "policy/tools/compile/warnings/clause_coverage.h"

#include "policy/core/eval/host_names.h"
#include "policy/core/eval/regex.h"

#include <limits.h>
#include <netinet/in.h>
#include <string.h>

#define REGEX_STEPS 20

static const struct test *test_of(const struct comparison *comparison, uint32_t index)
{
	return image_test(comparison->image, index);
}

static bool pattern_covers(const struct policy_image *image, const struct pattern *wide, const struct pattern *narrow)
{
	const uint16_t *tails = image_section(image, SECTION_TAILS), *tail = tails + narrow->tail;
	struct bytes literal = {image_string(image, narrow->literal), narrow->literal_length};

	if (!narrow->tail_length)
		return pattern_matches(image, wide, literal);
	if (wide->literal_length == literal.length && wide->tail_length == narrow->tail_length &&
	    memcmp(image_string(image, wide->literal), literal.start, literal.length) == 0 &&
	    memcmp(tails + wide->tail, tail, narrow->tail_length * sizeof *tail) == 0)
		return true;

	const char *slash = memrchr(literal.start, '/', literal.length);
	if (tail[0] == STEP_OPTION && tail[1] == '/')
		return pattern_matches(image, wide, literal) && pattern_below(image, wide, literal).all;
	return slash && pattern_below(image, wide, (struct bytes){literal.start, slash - literal.start}).all;
}

static bool is_path_test(const struct test *test, enum test_kind kind)
{
	return test->kind == kind && test->type == VALUE_PATH && test->field != FIELD_PROGRAM &&
	       test->field != FIELD_PROGRAM_NAME;
}

static struct bytes start_of(const struct policy_image *image, const struct test *test)
{
	if (test->kind == TEST_PATTERN)
		return (struct bytes){image_string(image, test->pattern.literal), test->pattern.literal_length};
	return (struct bytes){image_string(image, test->start), test->start_length};
}

struct bytes clause_path_start(const struct policy_image *image, const struct clause *clause)
{
	const struct test *test = image_test(image, clause->key ?: clause->tests);

	return clause->key || is_path_test(test, TEST_REGEX) ? start_of(image, test) : (struct bytes){"", 0};
}

static bool pattern_covers_regex(const struct policy_image *image, const struct test *wide, const struct test *narrow)
{
	struct bytes start = start_of(image, narrow);
	const char *slash = memrchr(start.start, '/', start.length);

	return slash && pattern_below(image, &wide->pattern, (struct bytes){start.start, slash - start.start}).all;
}

/* Runs the regular expression on two very different paths that the pattern matches. This is a guess, not a proof. */
static bool regex_covers_pattern(struct comparison *comparison, const struct test *wide, const struct test *narrow)
{
	const struct pattern *pattern = &narrow->pattern;
	const uint16_t *tail = (const uint16_t *)image_section(comparison->image, SECTION_TAILS) + pattern->tail;
	char buffer[PATH_MAX];

	for (int odd = 0; odd < 2; odd++) {
		struct text path = TEXT_OVER(buffer);

		comparison->steps -= REGEX_STEPS;
		text_string(&path, image_string(comparison->image, pattern->literal));
		for (uint32_t i = 0; i < pattern->tail_length; i++)
			if (tail[i] < STEP_NAME)
				text_char(&path, (char)tail[i]);
			else if (tail[i] != STEP_OPTION)
				text_string(&path, !odd ? "x" : tail[i] == STEP_ANY ? ".0/ ~" : ".0 ~");

		enum answer answer = regex_match(comparison->regexes, NULL, wide->operand, buffer, path.length);
		/* An expression that hits its match limit is too slow to try again, so no more are run. */
		if (answer == ANSWER_UNKNOWN)
			comparison->regexes = NULL;
		if (answer != ANSWER_YES)
			return false;
	}
	return true;
}

static bool network_covers(const struct test *wide, const struct test *narrow)
{
	for (unsigned bit = 0; bit < wide->operand; bit++)
		if ((wide->network[bit / 8] ^ narrow->network[bit / 8]) & 0x80 >> bit % 8)
			return false;
	return wide->operand <= narrow->operand &&
	       IN6_IS_ADDR_V4MAPPED((const void *)wide->network) == IN6_IS_ADDR_V4MAPPED((const void *)narrow->network);
}

static bool have_same_field(const struct test *a, const struct test *b)
{
	return a->field == b->field || (a->field == FIELD_JUDGED_PATH && is_path_test(b, b->kind)) ||
	       (b->field == FIELD_JUDGED_PATH && is_path_test(a, a->kind));
}

static bool leaf_covers(struct comparison *comparison, const struct test *wide, const struct test *narrow)
{
	bool same_field = have_same_field(wide, narrow);

	if (same_field && is_path_test(wide, TEST_PATTERN) && is_path_test(narrow, TEST_REGEX))
		return pattern_covers_regex(comparison->image, wide, narrow);
	if (same_field && is_path_test(wide, TEST_REGEX) && is_path_test(narrow, TEST_PATTERN))
		return comparison->regexes && regex_covers_pattern(comparison, wide, narrow);
	if (wide->kind == TEST_RANGE && narrow->kind == TEST_MASK && same_field)
		return narrow->mask == UINT64_MAX >> (64 - narrow->bits) &&
		       ((narrow->value - wide->low) & narrow->mask) <= wide->span;
	if (wide->kind != narrow->kind || !same_field)
		return false;
	switch (wide->kind) {
	case TEST_MASK:
		return !(wide->mask & ~narrow->mask) && (narrow->value & wide->mask) == wide->value;
	case TEST_RANGE:
	case TEST_PORT:
		return narrow->span <= wide->span && narrow->low - wide->low <= wide->span - narrow->span;
	case TEST_PATTERN:
	case TEST_LINK_PATTERN:
		return pattern_covers(comparison->image, &wide->pattern, &narrow->pattern);
	case TEST_TIMING: /* each rule has a count of its own */
		return false;
	case TEST_NETWORK:
		return network_covers(wide, narrow);
	case TEST_HOST:
		return host_matches(image_string(comparison->image, wide->operand),
		                    image_string(comparison->image, narrow->operand)) &&
		       (wide->bits || *image_string(comparison->image, wide->operand) != '*');
	default:
		return wide->operand == narrow->operand;
	}
}

static bool leaves_exclude(struct comparison *comparison, const struct test *a, const struct test *b)
{
	if (!have_same_field(a, b))
		return false;
	if (a->kind == TEST_RANGE && b->kind == TEST_MASK)
		return b->mask == UINT64_MAX >> (64 - b->bits) && !leaf_covers(comparison, a, b);
	if (a->kind == TEST_MASK && b->kind == TEST_MASK)
		return (a->value ^ b->value) & a->mask & b->mask;
	if (a->kind != TEST_PATTERN || b->kind != TEST_PATTERN)
		return a->kind == TEST_FAMILY && b->kind == TEST_FAMILY && a->operand != b->operand;

	struct bytes one = start_of(comparison->image, a), other = start_of(comparison->image, b);
	return memcmp(one.start, other.start, smaller(one.length, other.length)) != 0 ||
	       (!b->pattern.tail_length && !pattern_matches(comparison->image, &a->pattern, other)) ||
	       (!a->pattern.tail_length && !pattern_matches(comparison->image, &b->pattern, one));
}

/* Whether `test`, or each of its alternatives, surely fails wherever `plain` holds. */
static bool excludes(struct comparison *comparison, const struct test *test, const struct test *plain)
{
	if (--comparison->steps < 0)
		return false;
	if (test->kind != TEST_ANY)
		return leaves_exclude(comparison, test, plain) || leaves_exclude(comparison, plain, test);
	for (uint32_t part = test->operand; part; part = test_of(comparison, part)->next)
		if (!excludes(comparison, test_of(comparison, part), plain))
			return false;
	return true;
}

/* How a test turns out if nothing but the assumption is known. */
static enum answer assumed_answer(const struct policy_image *image, const struct test *test, struct assumption assumed)
{
	bool is_known = assumed.holds && test->field == assumed.field;

	if (test->kind == TEST_MASK && is_known)
		return (assumed.value & test->mask) == test->value ? ANSWER_YES : ANSWER_NO;
	if (test->kind == TEST_RANGE && is_known)
		return assumed.value - test->low <= test->span ? ANSWER_YES : ANSWER_NO;
	if (!assumed.holds || (test->kind != TEST_ALL && test->kind != TEST_ANY && test->kind != TEST_NOT))
		return ANSWER_UNKNOWN;

	enum answer decisive = test->kind == TEST_ANY ? ANSWER_YES : ANSWER_NO;
	enum answer result = test->kind == TEST_ANY ? ANSWER_NO : ANSWER_YES;
	for (uint32_t part = test->operand; part && result != decisive; part = image_test(image, part)->next) {
		enum answer answer = assumed_answer(image, image_test(image, part), assumed);

		result = answer == decisive || answer == ANSWER_UNKNOWN ? answer : result;
	}
	if (test->kind == TEST_NOT && result != ANSWER_UNKNOWN)
		return result == ANSWER_YES ? ANSWER_NO : ANSWER_YES;
	return result;
}

bool tests_admit(const struct policy_image *image, uint32_t chain, struct assumption assumed)
{
	return assumed_answer(image, &(struct test){.kind = TEST_ALL, .operand = chain}, assumed) != ANSWER_NO;
}

/* Whether `wide` surely holds wherever `narrow` does. */
static bool covers(struct comparison *comparison, uint32_t wide, uint32_t narrow)
{
	narrow = narrow == comparison->choice ? comparison->chosen : narrow;

	const struct test *outer = test_of(comparison, wide), *inner = test_of(comparison, narrow);

	if (--comparison->steps < 0)
		return false;
	if (outer->kind == TEST_NOT && inner->kind == TEST_NOT)
		return outer->operand && inner->operand && covers(comparison, inner->operand, outer->operand);

	bool every = outer->kind == TEST_ALL || inner->kind == TEST_ANY;
	bool splits_wide = every ? outer->kind == TEST_ALL : outer->kind == TEST_ANY;
	if (!every && !splits_wide && inner->kind != TEST_ALL)
		return outer->kind == TEST_NOT ? excludes(comparison, test_of(comparison, outer->operand), inner)
		                               : leaf_covers(comparison, outer, inner);
	for (uint32_t part = splits_wide ? outer->operand : inner->operand; part;
	     part = test_of(comparison, part)->next)
		if (covers(comparison, splits_wide ? part : wide, splits_wide ? narrow : part) != every)
			return !every;
	return every;
}

static bool implied(struct comparison *comparison, uint32_t wide, uint32_t key, uint32_t chain)
{
	const struct test *test = test_of(comparison, wide);
	enum answer assumed = assumed_answer(comparison->image, test, comparison->assumed);

	if (assumed != ANSWER_UNKNOWN)
		return assumed == ANSWER_YES;
	if (is_path_test(test, TEST_PATTERN) &&
	    pattern_below(comparison->image, &test->pattern, (struct bytes){"", 0}).all)
		return true;
	if (key && covers(comparison, wide, key))
		return true;
	for (; chain; chain = test_of(comparison, chain)->next)
		if (covers(comparison, wide, chain))
			return true;
	return false;
}

static bool chain_implied(struct comparison *comparison, uint32_t wide, uint32_t key, uint32_t chain)
{
	for (; wide; wide = test_of(comparison, wide)->next)
		if (!implied(comparison, wide, key, chain))
			return false;
	return true;
}

static unsigned access_of(const struct clause *clause)
{
	return clause->access ?: operation_access(clause->operation);
}

bool tests_cover(struct comparison *comparison, const struct clause *wide, const struct clause *narrow)
{
	const struct rule *outer = image_rule(comparison->image, wide->rule),
	                  *inner = image_rule(comparison->image, narrow->rule);

	return (!wide->key || implied(comparison, wide->key, narrow->key, narrow->tests)) &&
	       chain_implied(comparison, wide->tests, narrow->key, narrow->tests) &&
	       chain_implied(comparison, outer->conditions, 0, inner->conditions);
}

bool clause_covers(struct comparison *comparison, const struct clause *wide, const struct clause *narrow)
{
	bool two_paths = narrow->operation == OP_link || narrow->operation == OP_rename;

	if (wide->rule == narrow->rule || (wide->call && wide->call != narrow->call) ||
	    (wide->operation != narrow->operation && wide->operation != OP_ANY_PATH) ||
	    (two_paths && (wide->by_access || (narrow->by_access && wide->needs & NEED_PATHS))))
		return false;
	if (wide->by_access && (!access_of(narrow) || access_of(narrow) & ~wide->access ||
	                        !clause_governs(comparison->image, wide, narrow->operation, access_of(narrow))))
		return false;
	return tests_cover(comparison, wide, narrow);
}
