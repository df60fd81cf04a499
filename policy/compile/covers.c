#include "policy/compile/covers.h"

#include "policy/eval/pattern.h"

#include <netinet/in.h>
#include <string.h>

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

static bool network_covers(const struct test *wide, const struct test *narrow)
{
	for (unsigned bit = 0; bit < wide->operand; bit++)
		if ((wide->network[bit / 8] ^ narrow->network[bit / 8]) & 0x80 >> bit % 8)
			return false;
	return wide->operand <= narrow->operand &&
	       IN6_IS_ADDR_V4MAPPED((const void *)wide->network) == IN6_IS_ADDR_V4MAPPED((const void *)narrow->network);
}

static bool leaf_covers(const struct comparison *comparison, const struct test *wide, const struct test *narrow)
{
	bool same_field =
	        wide->field == narrow->field || (wide->field == FIELD_JUDGED_PATH && narrow->type == VALUE_PATH);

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
	default:
		return wide->operand == narrow->operand;
	}
}

/* Whether `wide` surely holds wherever `narrow` does. */
static bool covers(struct comparison *comparison, uint32_t wide, uint32_t narrow)
{
	const struct test *outer = test_of(comparison, wide), *inner = test_of(comparison, narrow);

	if (--comparison->steps < 0)
		return false;
	if (outer->kind == TEST_NOT && inner->kind == TEST_NOT)
		return outer->operand && inner->operand && covers(comparison, inner->operand, outer->operand);

	bool every = outer->kind == TEST_ALL || inner->kind == TEST_ANY;
	bool splits_wide = every ? outer->kind == TEST_ALL : outer->kind == TEST_ANY;
	if (!every && !splits_wide && inner->kind != TEST_ALL)
		return leaf_covers(comparison, outer, inner);
	for (uint32_t part = splits_wide ? outer->operand : inner->operand; part;
	     part = test_of(comparison, part)->next)
		if (covers(comparison, splits_wide ? part : wide, splits_wide ? narrow : part) != every)
			return !every;
	return every;
}

static bool implied(struct comparison *comparison, uint32_t wide, uint32_t key, uint32_t chain)
{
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

bool clause_covers(struct comparison *comparison, const struct clause *wide, const struct clause *narrow)
{
	const struct rule *outer = image_rule(comparison->image, wide->rule),
	                  *inner = image_rule(comparison->image, narrow->rule);
	bool two_paths = narrow->operation == OP_link || narrow->operation == OP_rename;

	if (wide->rule == narrow->rule || (wide->call && wide->call != narrow->call) ||
	    (wide->operation != narrow->operation && wide->operation != OP_ANY_PATH))
		return false;
	if (wide->by_access && (!access_of(narrow) || access_of(narrow) & ~wide->access || two_paths ||
	                        !clause_governs(comparison->image, wide, narrow->operation, access_of(narrow))))
		return false;
	return (!wide->key || implied(comparison, wide->key, narrow->key, narrow->tests)) &&
	       chain_implied(comparison, wide->tests, narrow->key, narrow->tests) &&
	       chain_implied(comparison, outer->conditions, 0, inner->conditions);
}
