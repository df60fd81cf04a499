/* Which of Landlock's rights on files each clause permits or refuses, and which of them the policy gives everywhere. */
#include "guards/floor/landlock_state.h"
#include "policy/core/eval/pattern.h"
#include "policy/core/request/kernel_flags.h"

#include <fcntl.h>
#include <sys/socket.h>

#define MAKE_NODE (FILE_MAKE_REGULAR | FILE_MAKE_CHARACTER | FILE_MAKE_BLOCK | FILE_MAKE_PIPE | FILE_MAKE_SOCKET)
#define WRITE_ANYHOW (FILE_WRITE | FILE_TRUNCATE) /* ftruncate's right is taken when the file is opened */

/* What Landlock asks of an operation; for an open, of one whose flags are `flags` within `mask`. */
static const struct file_access {
	uint16_t operation;
	uint8_t kind; /* enum access */
	uint16_t rights;
	uint32_t mask, flags;
} file_accesses[] = {
        {OP_open, ACCESS_READ, FILE_READ | FILE_LIST, O_ACCMODE, O_RDONLY},
        {OP_open, ACCESS_READ, FILE_READ, O_ACCMODE, O_RDWR},
        {OP_open, ACCESS_WRITE, WRITE_ANYHOW, O_ACCMODE, O_RDWR},
        {OP_open, ACCESS_WRITE, WRITE_ANYHOW, O_ACCMODE, O_WRONLY},
        {OP_open, ACCESS_WRITE, FILE_TRUNCATE, O_TRUNC, O_TRUNC},
        {OP_open, ACCESS_WRITE, FILE_MAKE_REGULAR, O_CREAT, O_CREAT},
        {OP_execve, ACCESS_EXEC, FILE_READ, 0, 0},
        {OP_truncate, ACCESS_WRITE, FILE_TRUNCATE, 0, 0},
        {OP_mkdir, ACCESS_WRITE, FILE_MAKE_DIRECTORY, 0, 0},
        {OP_mknod, ACCESS_WRITE, MAKE_NODE, 0, 0},
        {OP_symlink, ACCESS_WRITE, FILE_MAKE_LINK, 0, 0},
        {OP_bind, 0, FILE_MAKE_SOCKET, 0, 0},
        {OP_unlink, ACCESS_WRITE, FILE_REMOVE, 0, 0},
        {OP_rmdir, ACCESS_WRITE, FILE_REMOVE_DIRECTORY, 0, 0},
        {OP_link, ACCESS_WRITE, MAKE_NODE | FILE_MAKE_LINK | FILE_REFER, 0, 0},
        {OP_rename, ACCESS_WRITE, FILE_NAMES, 0, 0},
};

_Static_assert(COUNT(file_accesses) <= 16, "a set of accesses has 16 bits");

static bool test_bounds_path(const struct policy_image *policy, const struct test *test, uint8_t field)
{
	switch (test->kind) {
	case TEST_ALL:
		return tests_bound_path(policy, test->operand, field);
	case TEST_ANY:
		for (uint32_t one = test->operand; one; one = image_test(policy, one)->next)
			if (!test_bounds_path(policy, image_test(policy, one), field))
				return false;
		return true;
	case TEST_PATTERN:
	case TEST_LINK_PATTERN:
		return test->field == field || test->field == FIELD_JUDGED_PATH;
	case TEST_REGEX:
		return test->pattern.literal_length && (test->field == field || test->field == FIELD_JUDGED_PATH);
	case TEST_FAMILY: /* these match no address that has a path */
		return test->operand != AF_UNIX;
	default:
		return test->kind == TEST_NETWORK || test->kind == TEST_PORT || test->kind == TEST_NAME_SERVER;
	}
}

bool tests_bound_path(const struct policy_image *policy, uint32_t chain, uint8_t field)
{
	for (; chain; chain = image_test(policy, chain)->next)
		if (test_bounds_path(policy, image_test(policy, chain), field))
			return true;
	return false;
}

static bool bounds_every_path(const struct policy_image *policy, const struct clause *clause,
                              const struct operation *operation)
{
	const struct test *key = image_test(policy, clause->key);

	for (unsigned field = 0; field < operation->count; field++) {
		enum value_kind kind = operation_fields(operation)[field].kind;

		if ((kind == VALUE_PATH || kind == VALUE_ADDRESS) &&
		    !(clause->key && test_bounds_path(policy, key, field)) &&
		    !tests_bound_path(policy, clause->tests, field))
			return false;
	}
	return true;
}

bool has_every_path(const struct policy_image *policy, const struct pattern *pattern)
{
	return pattern->literal_length <= 1 && pattern_below(policy, pattern, (struct bytes){"", 0}).all;
}

static bool refuses_everywhere(struct floor *floor, const struct clause *clause, const struct visible_call *visible)
{
	struct clause keyless = *clause;

	keyless.key = 0;
	return !clause->call &&
	       (!clause->key || has_every_path(floor->policy, &image_test(floor->policy, clause->key)->pattern)) &&
	       clause_matches(floor, visible, &keyless, (struct outcomes){END_ALLOW, END_KILL, false}) == END_ALLOW;
}

/* Whether a refusing clause leaves a plain open for reading alone, as one on O_RDWR or O_TRUNC does. */
static bool spares_reading(struct floor *floor, const struct clause *clause, struct visible_call visible)
{
	value_fix(&visible.fields[FIELD_open_flags], O_ACCMODE | O_TRUNC | OPEN_CREATES, O_RDONLY);
	return !clause_permits(floor->policy, clause) &&
	       clause_matches(floor, &visible, clause, (struct outcomes){END_ALLOW, END_KILL, true}) == END_KILL;
}

/* Whether the clause permits the access to every caller wherever its key matches, whatever the other arguments are. */
static bool surely_permits(struct floor *floor, const struct clause *clause, const struct file_access *access,
                           struct visible_call visible)
{
	struct clause keyless = *clause;

	keyless.key = 0;
	/* O_TRUNC and O_CREAT are accesses of their own, and are asked about as a program gives them: with O_WRONLY. */
	if (access->operation == OP_open)
		value_fix(&visible.fields[FIELD_open_flags], O_ACCMODE | O_TRUNC | OPEN_CREATES,
		          access->flags | (access->mask == O_ACCMODE ? 0 : O_WRONLY));
	return !clause->call &&
	       clause_matches(floor, &visible, &keyless, (struct outcomes){END_ALLOW, END_KILL, false}) == END_ALLOW;
}

/* Whether the floor is expected to hold a refusal of this access. */
static bool refusal_counts(const struct clause *clause, const struct file_access *access)
{
	/* Landlock holds an exec only as a read, so where reading is refused too, that says all. */
	if (access->operation == OP_execve)
		return clause->needs & NEED_PATHS && !(clause->by_access && clause->access & ACCESS_READ);
	/* The rows for O_RDONLY and for writing cover O_RDWR. A bind is marked with the other addresses. */
	return access->operation != OP_bind && !(access->kind == ACCESS_READ && access->flags == O_RDWR);
}

/* Notes the access in each clause that deals with it. Returns whether the policy may permit it at any path at all. */
static bool is_unbounded(struct landlock *landlock, const struct file_access *access)
{
	struct floor *floor = landlock->floor;
	const struct policy_image *policy = floor->policy;
	struct clause_walk walk = clause_walk_start(policy, access->operation, access->kind);
	struct visible_call visible = {0};
	bool unbounded = false;

	for (size_t field = 0; field < COUNT(visible.fields); field++)
		visible.fields[field] = VALUE_UNKNOWN;
	if (access->operation == OP_open)
		value_fix(&visible.fields[FIELD_open_flags], access->mask | O_PATH, access->flags);

	for (const struct clause *clause; (clause = clause_walk_next(policy, &walk));) {
		struct clause_grant *grant = &landlock->clauses[clause - image_clause(policy, 0)];

		if (!clause_applies(policy, clause, clause->call, access->operation, access->kind) ||
		    clause_matches(floor, &visible, clause, (struct outcomes){END_ALLOW, END_KILL, true}) == END_KILL)
			continue;
		if (access->kind != ACCESS_READ || !spares_reading(floor, clause, visible)) {
			grant->rights |= access->rights;
			if (clause_permits(policy, clause) ? surely_permits(floor, clause, access, visible)
			                                   : refusal_counts(clause, access))
				grant->accesses |= 1U << (access - file_accesses);
		}
		if (!clause_permits(policy, clause)) {
			if (refuses_everywhere(floor, clause, &visible))
				return unbounded;
		} else if (!bounds_every_path(policy, clause, operation_info(access->operation)) ||
		           (clause->key && has_every_path(policy, &image_test(policy, clause->key)->pattern))) {
			grant->fit = FIT_ANYWHERE;
			unbounded = true;
		}
	}
	return unbounded || mode_permits(policy);
}

/* The chain starts at clause 0, which is not a clause. */
static void link_refusals(struct landlock *landlock)
{
	const struct policy_image *policy = landlock->floor->policy;

	for (uint32_t index = 1, last = 0; index < policy->sections[SECTION_CLAUSES].count; index++)
		if (landlock->clauses[index].accesses && !clause_permits(policy, image_clause(policy, index))) {
			landlock->clauses[last].next_refusal = index;
			last = index;
		}
}

unsigned rights_restricted(struct landlock *landlock)
{
	unsigned everywhere = 0;

	for (const struct file_access *access = file_accesses; access < file_accesses + COUNT(file_accesses); access++)
		if (is_unbounded(landlock, access))
			everywhere |= access->rights;
	link_refusals(landlock);
	return FILE_RIGHTS & ~everywhere;
}

unsigned accesses_of(enum operation_id operation)
{
	unsigned accesses = 0;

	for (unsigned row = 0; row < COUNT(file_accesses); row++)
		if (file_accesses[row].operation == operation)
			accesses |= 1U << row;
	return accesses;
}

unsigned accesses_helped_by(unsigned rights, unsigned all_rights)
{
	unsigned accesses = 0;

	for (unsigned row = 0; row < COUNT(file_accesses); row++) {
		unsigned helpful = file_accesses[row].rights & rights;

		/* An open truncates only a file that it may read or write. */
		if (file_accesses[row].operation == OP_open && !(all_rights & (FILE_READ | FILE_WRITE)))
			helpful &= ~(unsigned)FILE_TRUNCATE;
		if (helpful && (file_accesses[row].flags != O_RDWR || all_rights & FILE_READ))
			accesses |= 1U << row;
	}
	return accesses;
}

unsigned rights_of_open(uint64_t flags)
{
	if (flags & O_PATH)
		return 0;
	return ((flags & O_ACCMODE) != O_WRONLY ? FILE_READ : 0) | (flags & O_ACCMODE ? FILE_WRITE : 0) |
	       (flags & O_TRUNC ? FILE_TRUNCATE : 0);
}
