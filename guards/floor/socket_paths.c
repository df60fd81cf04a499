/*
 * From the rules on connect to the directories in which a permitted unix socket may lie. This file only reads the
 * policy; socket_grants.c grants what it finds.
 */
#include "guards/floor/landlock_state.h"

#include <string.h>
#include <sys/socket.h>

/* Notes the directory that holds every path that the test matches. False if there is none but the root. */
static bool note_pattern(struct landlock *landlock, const struct test *test, uint32_t clause)
{
	const struct policy_image *policy = landlock->floor->policy;
	struct bytes literal = {image_string(policy, test->pattern.literal), test->pattern.literal_length};
	/* A socket's pattern may name the socket itself, where chroot's names a directory. */
	bool is_directory = test->kind == TEST_PATTERN && (pattern_is_tree(policy, &test->pattern) ||
	                                                   (test->type == VALUE_PATH && !test->pattern.tail_length));
	struct bytes directory = is_directory ? literal : parent_directory(literal);

	if (literal.length && literal.start[0] == '@')
		return true;
	/* A name in /proc stands for a socket that may lie anywhere. */
	if (directory.length <= 1 || directory.start[0] != '/' || path_is_within(directory, "/proc"))
		return false;
	socket_directory_add(landlock, directory, clause);
	return true;
}

static bool note_chain(struct landlock *landlock, uint32_t chain, uint32_t clause);

/* Whether the test matches no path outside the directories that it notes. If not, some may be noted all the same. */
static bool note_test(struct landlock *landlock, const struct test *test, uint32_t clause)
{
	const struct policy_image *policy = landlock->floor->policy;

	switch (test->kind) {
	case TEST_ALL:
		return note_chain(landlock, test->operand, clause);
	case TEST_ANY:
		for (uint32_t one = test->operand; one; one = image_test(policy, one)->next)
			if (!note_test(landlock, image_test(policy, one), clause))
				return false;
		return true;
	case TEST_PATTERN:
	case TEST_REGEX:
		return note_pattern(landlock, test, clause);
	case TEST_FAMILY:
		return test->operand != AF_UNIX;
	default:
		return test->kind == TEST_NETWORK || test->kind == TEST_PORT || test->kind == TEST_NAME_SERVER;
	}
}

/* All tests of a chain must hold, so one that is confined is enough. */
static bool note_chain(struct landlock *landlock, uint32_t chain, uint32_t clause)
{
	const struct policy_image *policy = landlock->floor->policy;

	for (; chain; chain = image_test(policy, chain)->next)
		if (note_test(landlock, image_test(policy, chain), clause))
			return true;
	return false;
}

static bool chain_matches_every_path(const struct policy_image *policy, uint32_t chain);

static bool test_matches_every_path(const struct policy_image *policy, const struct test *test)
{
	switch (test->kind) {
	case TEST_ALL:
		return chain_matches_every_path(policy, test->operand);
	case TEST_ANY:
		for (uint32_t one = test->operand; one; one = image_test(policy, one)->next)
			if (test_matches_every_path(policy, image_test(policy, one)))
				return true;
		return false;
	case TEST_PATTERN:
		return has_every_path(policy, &test->pattern);
	default:
		return test->kind == TEST_FAMILY && test->operand == AF_UNIX;
	}
}

static bool chain_matches_every_path(const struct policy_image *policy, uint32_t chain)
{
	for (; chain; chain = image_test(policy, chain)->next)
		if (!test_matches_every_path(policy, image_test(policy, chain)))
			return false;
	return true;
}

/* Whether no later clause can permit a path, apart from those in the directories that this notes. */
static bool refuses_the_rest(struct landlock *landlock, const struct clause *clause, uint32_t index)
{
	const struct policy_image *policy = landlock->floor->policy;
	size_t noted = landlock->socket_directory_count;

	if (!refuses_all_but(policy, clause))
		return clause_always_applies(policy, clause) && chain_matches_every_path(policy, clause->key) &&
		       chain_matches_every_path(policy, clause->tests);
	if (note_chain(landlock, image_test(policy, clause->tests)->operand, index))
		return true;
	socket_directories_cut(landlock, noted);
	return false;
}

/* Whether the policy permits the operation only on paths in the directories that this notes. */
static bool note_operation(struct landlock *landlock, enum operation_id operation)
{
	const struct policy_image *policy = landlock->floor->policy;
	/* The @path groups can permit neither connect nor chroot. */
	struct clause_walk walk = clause_walk_start(policy, operation, false);

	for (const struct clause *clause; (clause = clause_walk_next(policy, &walk));) {
		uint32_t index = clause - image_clause(policy, 0);

		if (!clause_permits(policy, clause)) {
			if (refuses_the_rest(landlock, clause, index))
				return true;
		} else if (!(clause->key && note_test(landlock, image_test(policy, clause->key), index)) &&
		           !note_chain(landlock, clause->tests, index)) {
			landlock->any_socket_clause = index;
			return false;
		}
	}
	return !mode_permits(policy);
}

/*
 * A ruleset with any right on files refuses every change of mounts, and moves between directories that are not below
 * the root at launch, as those of another mount namespace may be.
 */
static bool first_file_right_refuses_more(const struct landlock *landlock)
{
	const struct floor *floor = landlock->floor;

	return !(landlock->wanted.files & ~(uint64_t)FILE_REFER) &&
	       (may_make(floor, OP_mount) || may_make(floor, OP_umount) || may_make(floor, OP_pivot_root) ||
	        may_make(floor, OP_setns));
}

enum socket_paths socket_paths_restricted(struct landlock *landlock)
{
	enum socket_paths found = SOCKET_PATHS_CONFINED;

	if (!note_operation(landlock, OP_connect))
		found = SOCKET_PATHS_ANYWHERE;
	/* After a chroot, the runtime's messages go to the /dev/log of the new root. */
	else if (!note_operation(landlock, OP_chroot))
		found = SOCKET_PATHS_ANY_ROOT;
	else if (first_file_right_refuses_more(landlock))
		found = SOCKET_PATHS_WOULD_REFUSE;
	if (found != SOCKET_PATHS_CONFINED)
		socket_directories_cut(landlock, 0);
	return found;
}
