#include "guards/floor/certain_rights.h"

#include "guards/floor/landlock_state.h"
#include "policy/core/request/kernel_flags.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* For how many of the calls in question a test holds. */
enum share {
	SHARE_NONE,
	SHARE_NAMED, /* only at or below particular names in the directory */
	SHARE_SOME,
	SHARE_ALL,
};

/* One question that the evaluator asks of the calls that some rights let succeed. A right may have several. */
static const struct use {
	unsigned rights;
	uint16_t operation;
	uint8_t kind;       /* enum access */
	uint8_t mode;       /* of an open. The filter passes O_RDONLY only without O_TRUNC and O_CREAT. */
	bool includes_root; /* granted on a directory, the right applies to that directory too */
} uses[] = {
        /* An open with O_RDWR would create its file before Landlock refused to read it. */
        {FILE_READ | FILE_MAKE_REGULAR, OP_open, ACCESS_READ, O_RDONLY, false},
        {FILE_LIST, OP_open, ACCESS_READ, O_RDONLY, true},
        /* O_TMPFILE is judged as a write to the directory. */
        {FILE_WRITE | FILE_TRUNCATE | FILE_MAKE_REGULAR, OP_open, ACCESS_WRITE, O_WRONLY, true},
        {FILE_WRITE | FILE_TRUNCATE | FILE_MAKE_REGULAR, OP_open, ACCESS_WRITE, O_RDWR, true},
        {FILE_WRITE | FILE_TRUNCATE | FILE_MAKE_REGULAR, OP_open, ACCESS_READ, O_RDWR, true},
        {FILE_MAKE_DIRECTORY, OP_mkdir, ACCESS_WRITE, 0, false},
        {FILE_MAKE_LINK, OP_symlink, ACCESS_WRITE, 0, false},
        {FILE_REMOVE, OP_unlink, ACCESS_WRITE, 0, false},
        {FILE_REMOVE_DIRECTORY, OP_rmdir, ACCESS_WRITE, 0, false},
};

struct inquiry {
	const struct policy_image *policy;
	struct spot spot;
	bool is_below;         /* it is about the names below the spot, and not the spot's own */
	const struct use *use; /* or NULL for any */
};

static enum share share_if(bool holds)
{
	return holds ? SHARE_ALL : SHARE_NONE;
}

static struct bytes full_name(struct spot spot)
{
	return spot.path.length ? spot.path : (struct bytes){"/", 1};
}

static enum share share_of_pattern(const struct inquiry *inquiry, const struct pattern *pattern)
{
	if (!inquiry->is_below)
		return share_if(pattern_matches(inquiry->policy, pattern, full_name(inquiry->spot)));

	struct residue residue = pattern_below(inquiry->policy, pattern, inquiry->spot.path);

	return residue.all ? SHARE_ALL : !residue.some ? SHARE_NONE : residue.unread ? SHARE_NAMED : SHARE_SOME;
}

/* Only the literal start of a regular expression is looked at. */
static enum share share_of_regex(const struct inquiry *inquiry, const struct test *test)
{
	const char *start = image_string(inquiry->policy, test->start);
	struct bytes path = inquiry->is_below ? inquiry->spot.path : full_name(inquiry->spot);

	if (memcmp(start, path.start, smaller(path.length, test->start_length)) != 0)
		return SHARE_NONE;
	if (test->start_length <= path.length)
		return SHARE_SOME;
	if (!inquiry->is_below || start[path.length] != '/')
		return SHARE_NONE;
	return test->start_length > path.length + 1 ? SHARE_NAMED : SHARE_SOME;
}

static bool is_within(struct bytes path, const char *directory)
{
	size_t length = strlen(directory);

	return path.length >= length && memcmp(path.start, directory, length) == 0 &&
	       (path.length == length || path.start[length] == '/');
}

/* Block devices are taken to lie in /dev. One that was made elsewhere before launch is another name for its disk. */
static enum share share_of_block_devices(const struct inquiry *inquiry)
{
	struct bytes path = inquiry->spot.path;

	if (!inquiry->is_below)
		return share_if(S_ISBLK(inquiry->spot.type));
	if (!path.length || (is_within(path, "/dev") && path.length == strlen("/dev")))
		return SHARE_NAMED;
	return is_within(path, "/dev") && !is_within(path, "/dev/pts") && !is_within(path, "/dev/shm") ? SHARE_SOME
	                                                                                               : SHARE_NONE;
}

static enum share share_of_mask(const struct use *use, const struct test *test)
{
	if (!use || use->operation != OP_open || test->field != FIELD_open_flags)
		return test->mask ? SHARE_SOME : SHARE_ALL;

	uint64_t known = O_ACCMODE | O_PATH | (use->mode == O_RDONLY ? O_TRUNC | OPEN_CREATES : 0);

	if ((use->mode ^ test->value) & test->mask & known)
		return SHARE_NONE;
	return test->mask & ~known ? SHARE_SOME : SHARE_ALL;
}

static enum share share_of_chain(const struct inquiry *inquiry, uint32_t chain);

static enum share share_of(const struct inquiry *inquiry, const struct test *test)
{
	enum share share = SHARE_NONE;

	switch (test->kind) {
	case TEST_ALL:
		return share_of_chain(inquiry, test->operand);
	case TEST_ANY:
		for (uint32_t one = test->operand; one; one = image_test(inquiry->policy, one)->next)
			share = larger(share, share_of(inquiry, image_test(inquiry->policy, one)));
		return share;
	case TEST_NOT:
		share = share_of_chain(inquiry, test->operand);
		return share == SHARE_NONE ? SHARE_ALL : share == SHARE_ALL ? SHARE_NONE : SHARE_SOME;
	case TEST_MASK:
		return share_of_mask(inquiry->use, test);
	case TEST_PATTERN:
		return test->type == VALUE_PATH ? share_of_pattern(inquiry, &test->pattern) : SHARE_SOME;
	case TEST_REGEX:
		return test->type == VALUE_PATH ? share_of_regex(inquiry, test) : SHARE_SOME;
	case TEST_LINK_PATTERN: /* the runtime has a path that is spelled like this judged first */
		return SHARE_NONE;
	case TEST_BLOCK_DEVICE:
		return share_of_block_devices(inquiry);
	default:
		return SHARE_SOME;
	}
}

static enum share share_of_chain(const struct inquiry *inquiry, uint32_t chain)
{
	enum share share = SHARE_ALL;

	for (; chain && share != SHARE_NONE; chain = image_test(inquiry->policy, chain)->next)
		share = smaller(share, share_of(inquiry, image_test(inquiry->policy, chain)));
	return share;
}

static enum share share_of_clause(const struct inquiry *inquiry, const struct clause *clause)
{
	enum share share = clause->key ? share_of(inquiry, image_test(inquiry->policy, clause->key)) : SHARE_ALL;

	return share == SHARE_NONE ? share : smaller(share, share_of_chain(inquiry, clause->tests));
}

static bool concerns(const struct policy_image *policy, const struct clause *clause, const struct use *use)
{
	return (clause->operation == OP_ANY_PATH || clause->operation == use->operation) &&
	       clause_applies(policy, clause, clause->call, use->operation, use->kind);
}

struct finding {
	bool allows_some, allows_rest; /* the rest is what no obstacle covers */
	enum share obstacle;           /* the widest clause so far that gives anything but `allow` */
};

/* The shares of the first clauses' keys, plus 1, or 0 until one is needed. A key's share is the same for every use. */
struct key_shares {
	uint8_t of[64];
};

static enum share share_of_listed(const struct inquiry *inquiry, const struct clause *clause, size_t position,
                                  struct key_shares *keys)
{
	if (position >= COUNT(keys->of) || !clause->key ||
	    image_test(inquiry->policy, clause->key)->kind != TEST_PATTERN)
		return share_of_clause(inquiry, clause);
	if (!keys->of[position])
		keys->of[position] = 1 + share_of(inquiry, image_test(inquiry->policy, clause->key));

	enum share share = keys->of[position] - 1;

	return share == SHARE_NONE ? share : smaller(share, share_of_chain(inquiry, clause->tests));
}

static struct finding find(const struct inquiry *inquiry, struct clause_list clauses, struct key_shares *keys)
{
	const struct policy_image *policy = inquiry->policy;
	struct finding finding = {0};

	for (size_t i = 0; i < clauses.count; i++) {
		const struct clause *clause = image_clause(policy, clauses.numbers[i]);
		const struct rule *rule = image_rule(policy, clause->rule);
		bool always_applies = !clause->call && !rule->conditions;

		/* Once a group has allowed everything, only <escapes> can overrule it, unless a rule names the call. */
		if (!concerns(policy, clause, inquiry->use) ||
		    (finding.allows_rest &&
		     (clause->by_group || (rule->action != ACTION_ALLOW && rule->origin != ORIGIN_ESCAPES))))
			continue;

		enum share share = share_of_listed(inquiry, clause, i, keys);

		if (rule->action != ACTION_ALLOW) {
			finding.obstacle =
			        larger(finding.obstacle, always_applies ? share : smaller(share, SHARE_SOME));
			if (finding.obstacle == SHARE_ALL)
				return finding;
		} else if (always_applies && share != SHARE_NONE) {
			finding.allows_some = true;
			finding.allows_rest |= share == SHARE_ALL;
			if (share == SHARE_ALL && !(clause->by_group && policy->settings.implies_escapes))
				return finding;
		}
	}
	if (image_rule(policy, 0)->action == ACTION_ALLOW)
		finding.allows_some = finding.allows_rest = true;
	return finding;
}

static bool is_certain(struct finding finding)
{
	return finding.allows_rest && finding.obstacle == SHARE_NONE;
}

struct certainty certainty_at(const struct policy_image *policy, struct clause_list clauses, struct spot spot,
                              unsigned asked)
{
	bool is_directory = S_ISDIR(spot.type);
	struct certainty sum = {.certain = is_directory ? asked : asked & FILE_CONTENTS};
	struct key_shares keys_itself = {0}, keys_below = {0};

	sum.somewhere = sum.mostly = is_directory ? asked : 0;
	for (const struct use *use = uses; use < uses + COUNT(uses); use++) {
		if (!(use->rights & (sum.certain | sum.somewhere)))
			continue;

		struct inquiry itself = {policy, spot, false, use}, below = {policy, spot, true, use};
		struct finding finding =
		        is_directory ? find(&below, clauses, &keys_below) : find(&itself, clauses, &keys_itself);

		if (!is_certain(finding) ||
		    (is_directory && use->includes_root && !is_certain(find(&itself, clauses, &keys_itself))))
			sum.certain &= ~use->rights;
		if (!finding.allows_some)
			sum.somewhere &= ~use->rights;
		if (!finding.allows_rest || finding.obstacle > SHARE_NAMED)
			sum.mostly &= ~use->rights;
	}
	sum.somewhere &= ~sum.certain;
	sum.mostly &= sum.somewhere;
	return sum;
}

unsigned certain_rights_of(enum operation_id operation)
{
	unsigned rights = 0;

	for (const struct use *use = uses; use < uses + COUNT(uses); use++)
		rights |= use->operation == operation ? use->rights : 0;
	return rights;
}

static int by_number(const void *left, const void *right)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return (a > b) - (a < b);
}

/* The chains are followed, since the image also holds clauses that are in none. */
struct clause_list clauses_on_files(const struct policy_image *policy)
{
	struct clause_list list = {calloc(policy->sections[SECTION_CLAUSES].count + 1, sizeof(uint32_t)), 0};

	for (unsigned operation = 0; list.numbers && operation < OP_COUNT; operation++)
		if (operation == OP_ANY_PATH || certain_rights_of(operation))
			for (uint32_t one = policy->clauses[operation].first; one;
			     one = image_clause(policy, one)->next)
				list.numbers[list.count++] = one;
	if (list.numbers)
		qsort(list.numbers, list.count, sizeof *list.numbers, by_number);
	return list;
}

/* A quick test that rules out most clauses: the spot and the key's literal start differ in a byte that both have. */
static bool lies_elsewhere(const struct policy_image *policy, const struct clause *clause, struct spot spot)
{
	const struct test *key = image_test(policy, clause->key);

	if (!clause->key || key->kind != TEST_PATTERN || key->type != VALUE_PATH)
		return false;

	const char *literal = image_string(policy, key->pattern.literal);
	size_t common = smaller(key->pattern.literal_length, spot.path.length);

	return common &&
	       (literal[common - 1] != spot.path.start[common - 1] || memcmp(literal, spot.path.start, common) != 0);
}

struct clause_list clauses_reaching(const struct policy_image *policy, struct clause_list clauses, struct spot spot)
{
	struct clause_list list = {malloc((clauses.count + 1) * sizeof(uint32_t)), 0};
	struct inquiry itself = {policy, spot, false, NULL}, below = {policy, spot, true, NULL};

	for (size_t i = 0; list.numbers && i < clauses.count; i++) {
		const struct clause *clause = image_clause(policy, clauses.numbers[i]);

		if (lies_elsewhere(policy, clause, spot))
			continue;
		if (share_of_clause(&itself, clause) || (S_ISDIR(spot.type) && share_of_clause(&below, clause)))
			list.numbers[list.count++] = clauses.numbers[i];
	}
	return list;
}
