/*
 * The marks that differ under the full floor. The supervisor sees all of a delegated call but the code that makes it,
 * so a rule on such a call is held unless it, or a rule before it, names a caller.
 */
#include "guards/floor/delegation.h"
#include "guards/floor/mark_survey.h"

#define WHY_CALLER "the supervisor cannot see which code or program calls, or count calls"
#define WHY_OVERLAP "an earlier rule permits some of these calls to certain callers, and so to all"
#define WHY_RUNNABLE "a file that may be executed can be read"
#define WHY_READABLE "a file that can be read can be run"
#define WHY_UNNAMED "native code can connect to an address without looking its name up"
#define WHY_SIDE_CALLS "held but for calls that neither open nor change a file, such as stat, chdir and chroot"

static struct mark minor_mark(const char *why)
{
	return (struct mark){.hold = HOLD_WIDER, .why = why, .is_minor = true};
}

/* The supervisor knows a caller's user from the kernel, and its triggers from its token. */
static bool is_known_to_supervisor(const struct policy_image *policy, uint32_t chain)
{
	for (; chain; chain = image_test(policy, chain)->next) {
		const struct test *test = image_test(policy, chain);
		bool is_logic = test->kind == TEST_ALL || test->kind == TEST_ANY || test->kind == TEST_NOT;

		if (is_logic ? !is_known_to_supervisor(policy, test->operand)
		             : test->kind != TEST_USER && test->kind != TEST_UNTIL)
			return false;
	}
	return true;
}

/* Whether the call fares better if some name has not been looked up. */
static bool refuses_by_name(const struct policy_image *policy, uint32_t chain)
{
	for (; chain; chain = image_test(policy, chain)->next) {
		const struct test *test = image_test(policy, chain);
		bool is_logic = test->kind == TEST_ALL || test->kind == TEST_ANY || test->kind == TEST_NOT;

		if (is_logic ? refuses_by_name(policy, test->operand) : test->kind == TEST_HOST && test->bits)
			return true;
	}
	return false;
}

static const struct clause *overlapping_permit(const struct survey *survey, const struct clause *refusal)
{
	for (size_t i = 0; i < smaller(survey->for_caller_count, COUNT(survey->for_callers)); i++)
		if (clauses_may_overlap(survey->floor->policy, refusal, survey->for_callers[i]))
			return survey->for_callers[i];
	return NULL;
}

/* The runtime must read a program to load it, so the supervisor opens any file that may be executed. */
static struct mark mark_reading(const struct floor *floor, const struct clause *refusal, struct mark otherwise)
{
	const struct policy_image *policy = floor->policy;
	/* A whole @path group that refuses reading refuses executing too, so only an earlier rule can permit that. */
	bool refuses_exec = refusal->operation == OP_ANY_PATH;
	struct clause_walk walk = clause_walk_start(policy, OP_execve, !refuses_exec);
	struct mark mark = mark_with_remedy(mark_of(HOLD_WIDER, WHY_RUNNABLE),
	                                    refuses_exec ? REMEDY_OVERLAP : "refuse the files with @path-read");

	/* What <escapes> refuses to open, block devices and processes' memory, cannot be executed. */
	if (image_rule(policy, refusal->rule)->origin == ORIGIN_ESCAPES)
		return otherwise;
	if (floor->calls[CALL_execve].policy == END_KILL && floor->calls[CALL_execveat].policy == END_KILL)
		return otherwise;
	for (const struct clause *clause; (clause = clause_walk_next(policy, &walk));) {
		if (refuses_exec && clause > refusal)
			return otherwise;
		if (!clause_applies(policy, clause, clause->call, OP_execve, ACCESS_EXEC))
			continue;
		if (clause_permits(policy, clause) && clauses_may_overlap(policy, refusal, clause))
			return mark_caused_by(mark, clause->rule);
		if (!clause_permits(policy, clause) &&
		    (clause->rule == refusal->rule ? clause->by_access : !clause->key && refuses_all(policy, clause)))
			return otherwise;
	}
	return !refuses_exec && mode_permits(policy) ? mark_caused_by(mark, 0) : otherwise;
}

bool is_supervised(const struct survey *survey, const struct clause *clause)
{
	enum call_id call = survey->visible.call;

	if (floor_delegation(survey->floor, call) != DELEGATE_SOME)
		return floor_delegation(survey->floor, call) != DELEGATE_NEVER;
	/* Of a send or an ioctl, the supervisor sees only those that name a destination or change a file. */
	return floor_trusts_kernel(survey->floor, call) || survey->operation == call_implied(call) ||
	       clause->needs & NEED_ADDRESS;
}

struct mark mark_supervised(struct survey *survey, const struct clause *clause)
{
	const struct policy_image *policy = survey->floor->policy;
	bool permits = clause_permits(policy, clause);

	if (!is_known_to_supervisor(policy, image_rule(policy, clause->rule)->conditions)) {
		if (permits && survey->for_caller_count++ < COUNT(survey->for_callers))
			survey->for_callers[survey->for_caller_count - 1] = clause;
		return mark_of(permits && (clause->key || clause->tests) ? HOLD_WIDER : HOLD_MONITOR_ONLY, WHY_CALLER);
	}
	if (refuses_by_name(policy, clause->tests))
		return mark_with_remedy(mark_of(permits ? HOLD_WIDER : HOLD_MONITOR_ONLY, WHY_UNNAMED),
		                        "permit the hosts that the program needs, and no others");
	if (permits)
		return mark_of(HOLD_EXACT, NULL);

	const struct clause *earlier = overlapping_permit(survey, clause);
	struct mark mark = mark_with_remedy(mark_of(HOLD_WIDER, WHY_OVERLAP), REMEDY_OVERLAP);

	if (earlier)
		return mark_caused_by(mark, earlier->rule);
	if (survey->for_caller_count > COUNT(survey->for_callers))
		return mark_of(HOLD_WIDER, WHY_OVERLAP);
	mark = mark_of(HOLD_EXACT, NULL);
	if (survey->visible.call != CALL_openat)
		return mark;
	if (clause->access & ACCESS_LOOKUP)
		mark = minor_mark(clause->by_access ? WHY_SIDE_CALLS
		                                    : "held but for O_PATH, which only looks a name up");
	return survey->landlock->clauses[clause - image_clause(policy, 0)].rights & FILE_READ
	               ? mark_reading(survey->floor, clause, mark)
	               : mark;
}

static struct mark mark_exec(const struct survey *survey, const struct clause *clause)
{
	bool permits = clause_permits(survey->floor->policy, clause);

	if (!floor_landlock_abi(survey->floor))
		return mark_of(HOLD_MONITOR_ONLY, "this host has no Landlock, so any file can be run");
	if (!permits && clause->by_access && clause->access & ACCESS_READ)
		return minor_mark(WHY_SIDE_CALLS);
	if (!permits)
		return mark_with_remedy(mark_of(HOLD_MONITOR_ONLY, WHY_READABLE), "refuse the files with @path-read");
	return mark_of(floor_trusts_kernel(survey->floor, CALL_openat) ? HOLD_WIDER : HOLD_MONITOR_ONLY, WHY_READABLE);
}

struct mark mark_unsupervised_path(const struct survey *survey, const struct clause *clause)
{
	enum operation_id operation = survey->operation;
	bool mounts = operation == OP_mount || operation == OP_umount || operation == OP_pivot_root;

	if (operation == OP_execve)
		return mark_exec(survey, clause);
	/* Only Landlock keeps the kernel from giving a file another name, or from writing to it by itself. */
	if ((mounts || operation == OP_swapon || operation == OP_acct) && !floor_landlock_abi(survey->floor))
		return mark_with_remedy(mark_of(HOLD_MONITOR_ONLY, "without Landlock, nothing checks the paths of "
		                                                   "mount, swapon and acct"),
		                        "refuse those calls outright");
	if (clause->by_access)
		return minor_mark(WHY_SIDE_CALLS);
	if (operation_access(operation) == ACCESS_LOOKUP)
		return mark_of(HOLD_MONITOR_ONLY, "look-ups stay with the monitor");
	return mark_of(HOLD_MONITOR_ONLY,
	               "the supervisor cannot make this call, and the kernel does not check its path");
}
