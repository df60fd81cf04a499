#include "guards/floor/marks.h"

#include "guards/floor/landlock_state.h"
#include "policy/eval/handlers.h"
#include "policy/tables/recipes.h"

#include <stdlib.h>

#define WHY_RUNTIME "the runtime makes this call too"
#define WHY_CALLER "the kernel cannot see who calls, or count calls"
#define WHY_MEMORY "seccomp cannot see what it tests"
#define WHY_OVERLAP "the kernel cannot tell it from an earlier rule that permits"
#define WHY_DISGUISE "another call can do the same, and seccomp cannot see when"
#define WHY_HOOK "the kernel sees only system calls"
#define WHY_HANDLER "the kernel cannot run a handler"
#define WHY_NO_PATHS "Landlock does not hold this call's paths"

/* One of the operations of one call. */
struct survey {
	struct floor *floor;
	const struct landlock *landlock;
	struct mark *marks;
	struct visible_call visible;
	enum operation_id operation;
	bool is_disguised;      /* seccomp cannot tell it from the call's first operation */
	const char *why_unsure; /* why the kernel may pass what a refusing clause decides, or NULL */
};

static struct mark mark_of(enum hold hold, const char *why)
{
	return (struct mark){.hold = hold, .why = why};
}

static void merge(struct mark *mark, struct mark added)
{
	bool fails_strict = mark->fails_strict || added.fails_strict;

	/* The reason that matters most is kept. */
	if (!mark->why || (added.fails_strict && !mark->fails_strict))
		mark->why = added.why;
	mark->hold = !mark->hold || mark->hold == added.hold ? added.hold : HOLD_WIDER;
	mark->fails_strict = fails_strict;
}

static const char *why_unrestricted(const struct landlock *landlock, const struct clause_grant *grant, unsigned rights)
{
	if (grant->fit == FIT_ANYWHERE)
		return "no directory bounds its paths";
	if (rights & landlock->wanted.files)
		return landlock->abi > 0 ? "this kernel's Landlock is too old" : "this host has no Landlock";
	return "Landlock cannot refuse within what the mode or another rule permits";
}

static unsigned granted_above(const struct landlock *landlock, const struct clause *clause, unsigned rights)
{
	const struct policy_image *policy = landlock->floor->policy;
	const struct pattern *key = &image_test(policy, clause->key)->pattern;

	return granted_rights_at(landlock, image_string(policy, key->literal), key->literal_length) & rights;
}

static bool tests_only_access(const struct policy_image *policy, const struct clause *clause)
{
	const struct test *test = image_test(policy, clause->tests);

	return !clause->tests || (clause->operation == OP_open && test->kind == TEST_MASK && !test->next &&
	                          test->field == FIELD_open_flags && !test->value && !(clause->access & ACCESS_WRITE));
}

/* For a clause that has a say in the contents or the names of files. */
static struct mark mark_files(const struct survey *survey, const struct clause *clause,
                              const struct clause_grant *grant)
{
	const struct landlock *landlock = survey->landlock;
	const struct policy_image *policy = survey->floor->policy;
	/* Truncation and moves follow from the others. */
	unsigned rights = grant->rights & ~(FILE_TRUNCATE | FILE_REFER) ?: grant->rights;
	unsigned loose = rights & (~landlock->held.files | granted_rights_at(landlock, "", 0));
	struct mark mark = mark_of(HOLD_MONITOR_ONLY, why_unrestricted(landlock, grant, loose));

	if (loose & landlock->held.files)
		mark.why = "a rule has been widened to the root";
	if (!loose && !clause_permits(policy, clause) && clause->key && granted_above(landlock, clause, rights)) {
		mark.hold = granted_above(landlock, clause, rights) == rights ? HOLD_MONITOR_ONLY : HOLD_WIDER;
		mark.why = "it lies within a directory that Landlock grants";
		loose = rights;
	}
	/* What a permission leaves out counts against the mode. A shipped include is not the author's to mend. */
	bool counts =
	        !clause_permits(policy, clause) && *image_string(policy, image_rule(policy, clause->rule)->file) != '<';

	mark.fails_strict = counts && loose & FILE_CONTENTS;
	if (!(loose & FILE_CONTENTS) && !clause_permits(policy, clause) && is_granted_later(landlock, clause))
		return (struct mark){HOLD_WIDER, counts, "Landlock grants some of its files, for a later rule"};
	if (loose)
		return loose == rights ? mark : (struct mark){HOLD_WIDER, mark.fails_strict, mark.why};
	if (!clause_permits(policy, clause))
		return mark_of(HOLD_WIDER, "Landlock holds contents and names, outside the directories that it grants");
	if (grant->fit != FIT_EXACT)
		return mark_of(HOLD_WIDER, "Landlock grants the whole directory");
	if (image_rule(policy, clause->rule)->conditions)
		return mark_of(HOLD_WIDER, WHY_CALLER);
	if (clause->by_access || clause->operation == OP_execve)
		return mark_of(HOLD_WIDER,
		               "Landlock holds contents and names exactly, but not look-ups, attributes or exec");
	return tests_only_access(policy, clause) ? mark_of(HOLD_EXACT, NULL)
	                                         : mark_of(HOLD_WIDER, "Landlock holds the path, but not the flags");
}

static struct mark mark_address(const struct survey *survey, const struct clause *clause)
{
	const struct landlock *landlock = survey->landlock;
	unsigned right = survey->operation == OP_bind ? PORT_BIND : PORT_CONNECT;
	bool permits = clause_permits(survey->floor->policy, clause);
	struct mark mark =
	        mark_of(HOLD_MONITOR_ONLY, "of an address, Landlock holds only a list of permitted TCP ports");

	if (landlock->held.ports & right && !(clause->needs & NEED_PATHS) &&
	    (permits || refuses_all_but(survey->floor->policy, clause) || refuses_all(survey->floor->policy, clause)))
		return mark_of(HOLD_WIDER, "Landlock holds the TCP ports, but not hosts or other protocols");
	if (landlock->wanted.ports & ~landlock->held.ports & right)
		mark.why = landlock->abi > 0 ? "this kernel's Landlock has no TCP ports" : "this host has no Landlock";
	/* To refuse one unix socket, as includes do with nscd's, is not to restrict the network. */
	mark.fails_strict = !(clause->needs & NEED_PATHS) && (!permits || !mode_permits(survey->floor->policy));
	return mark;
}

/* Whether the runtime's gate may make, of its own right, a call that the clause matches. */
static bool matches_runtime_call(const struct survey *survey, const struct clause *clause)
{
	struct floor *floor = survey->floor;
	enum call_id call = survey->visible.call;
	struct value arguments[CALL_ARGUMENTS];

	if (floor->calls[call].runtime == END_KILL)
		return false;
	if (floor->calls[call].is_substitute || survey->operation != call_spelling(call)->operation)
		return true;
	for (const struct grant *grant = floor->grants; grant < floor->grants + floor->grant_count; grant++) {
		if (grant->call != call)
			continue;
		plain_arguments(arguments, 0);
		for (size_t i = 0; i < COUNT(grant->tests) && !grant->varies; i++)
			value_fix(&arguments[grant->tests[i].argument], grant->tests[i].mask, grant->tests[i].value);

		struct visible_call visible = visible_call_of(call, arguments);

		if (clause_matches(floor, &visible, clause, (struct outcomes){END_ALLOW, END_KILL, true}) != END_KILL)
			return true;
	}
	return false;
}

/* Whether the runtime's gate passes the call with any arguments, or another that does the same to a path. */
static bool always_passes(const struct survey *survey, const struct clause *clause)
{
	const struct floor *floor = survey->floor;
	enum operation_id operation = survey->operation;

	for (unsigned other = 1; other < CALL_COUNT && recipe_table[survey->visible.call].path_count; other++)
		if (floor->calls[other].runtime == END_ALLOW && call_number(other) >= 0 &&
		    recipe_table[other].path_count && call_spelling(other)->operation == operation &&
		    clause_applies(floor->policy, clause, other, operation, operation_access(operation)))
			return true;
	return floor->calls[survey->visible.call].runtime == END_ALLOW;
}

static struct mark mark_clause(struct survey *survey, const struct clause *clause)
{
	struct floor *floor = survey->floor;
	const struct floor_call *call = &floor->calls[survey->visible.call];
	const struct clause_grant *grant = &survey->landlock->clauses[clause - image_clause(floor->policy, 0)];
	decision may = clause_matches(floor, &survey->visible, clause, (struct outcomes){END_ALLOW, END_KILL, true});
	decision must = clause_matches(floor, &survey->visible, clause, (struct outcomes){END_ALLOW, END_KILL, false});
	bool permits = clause_permits(floor->policy, clause), is_seen = may == must;
	bool passes = permits ? call->runtime == END_ALLOW : always_passes(survey, clause);
	const char *why = image_rule(floor->policy, clause->rule)->conditions ? WHY_CALLER
	                  : clause->needs & NEED_PATHS                        ? WHY_NO_PATHS
	                                                                      : WHY_MEMORY;

	if (may == END_KILL)
		return mark_of(HOLD_NOT_NEEDED, NULL);
	if (permits && !is_seen && !survey->why_unsure)
		survey->why_unsure = WHY_OVERLAP;
	if (permits && survey->is_disguised && call->policy != END_ALLOW && call->runtime != END_ALLOW)
		return mark_of(HOLD_WIDER, WHY_DISGUISE);
	if (permits ? must == END_ALLOW : call->policy == END_KILL && call->runtime == END_KILL && !passes)
		return mark_of(HOLD_EXACT, NULL);
	if (grant->rights &&
	    (survey->operation == OP_open || (clause->needs & NEED_PATHS && !(clause->needs & NEED_ADDRESS))))
		return mark_files(survey, clause, grant);
	/* After rules that permit addresses, a plain refusal is what restricts them. */
	if (clause->needs & NEED_ADDRESS ||
	    (!permits && survey->why_unsure && refuses_all(floor->policy, clause) &&
	     (survey->visible.call == CALL_connect || survey->visible.call == CALL_bind)))
		return mark_address(survey, clause);
	if (call->is_widened)
		return mark_of(HOLD_MONITOR_ONLY, "the policy is too large for one seccomp filter");
	if (passes)
		return mark_of(HOLD_MONITOR_ONLY, is_seen ? WHY_RUNTIME : why);
	if (!is_seen)
		return mark_of(call->policy == END_ALLOW || (permits ? may == END_ALLOW : must == END_KILL)
		                       ? HOLD_MONITOR_ONLY
		                       : HOLD_WIDER,
		               why);
	if (!permits && survey->why_unsure)
		return mark_of(call->policy == END_ALLOW ? HOLD_MONITOR_ONLY : HOLD_WIDER, survey->why_unsure);
	return matches_runtime_call(survey, clause) ? mark_of(HOLD_WIDER, WHY_RUNTIME) : mark_of(HOLD_EXACT, NULL);
}

/* A rule can restrict the network, or contents, and name no address or path: by who calls, say. */
static bool restricts_without_target(const struct survey *survey, const struct clause *clause)
{
	const struct policy_image *policy = survey->floor->policy;
	enum call_id call = survey->visible.call;

	return (call == CALL_socket || call == CALL_connect || call == CALL_bind || call == CALL_truncate) &&
	       !(clause->needs & (NEED_PATHS | NEED_ADDRESS)) &&
	       !(clause_permits(policy, clause) && mode_permits(policy));
}

static void survey_operation(struct survey *survey)
{
	const struct policy_image *policy = survey->floor->policy;
	unsigned kinds = operation_access(survey->operation);
	struct clause_walk walk = clause_walk_start(policy, survey->operation, kinds);

	for (const struct clause *clause; (clause = clause_walk_next(policy, &walk));) {
		if (!clause_applies(policy, clause, survey->visible.call, survey->operation, kinds))
			continue;

		struct mark mark = mark_clause(survey, clause);

		mark.fails_strict |= mark.hold == HOLD_MONITOR_ONLY && restricts_without_target(survey, clause);
		if (mark.hold)
			merge(&survey->marks[clause->rule], mark);
	}
}

/* Whether an empty path, which seccomp cannot see, turns the call into another operation. */
static bool hides_choice(enum call_id call)
{
	return recipe_table[call].path_count && call_operations(call)[1] && call != CALL_unlinkat;
}

static void survey_call(struct survey *survey, enum call_id call)
{
	const uint16_t *operations = call_operations(call);
	struct value arguments[CALL_ARGUMENTS];

	for (size_t i = 0; operations[i]; i++) {
		bool is_implied = i && (operations[i] == OP_connect || operations[i] == OP_bind);

		/* A send's destination, or the address that listen binds, matters only if the call may be made. */
		if (is_implied && survey->floor->calls[call].policy == END_KILL)
			continue;
		plain_arguments(arguments, is_implied ? ~0U : survey->floor->altered[call]);
		survey->visible = visible_call_of(is_implied ? CALL_connect : call, arguments);
		survey->visible.call = call;
		survey->operation = operations[i];
		survey->is_disguised = i && !is_implied && hides_choice(call);
		survey->why_unsure = is_implied || hides_choice(call) ? WHY_DISGUISE : NULL;
		survey_operation(survey);
	}
}

static struct mark mark_mode(const struct floor *floor, const struct landlock *landlock)
{
	unsigned loose = ~landlock->held.files | granted_rights_at(landlock, "", 0);
	const struct policy_image *policy = floor->policy;

	if (mode_permits(policy))
		return mark_of(HOLD_EXACT, NULL);
	/* A right that a rule gives everywhere in so many words is not restricted at all. */
	for (uint32_t index = 1; index < policy->sections[SECTION_CLAUSES].count; index++) {
		const struct clause *clause = image_clause(policy, index);

		if (landlock->clauses[index].fit == FIT_ANYWHERE &&
		    (clause->key || !clause->tests || !(clause->needs & NEED_PATHS)) &&
		    !image_rule(policy, clause->rule)->conditions)
			loose &= ~landlock->clauses[index].rights;
	}
	if (loose & (FILE_READ | FILE_WRITE))
		return (struct mark){HOLD_WIDER, true,
		                     landlock->abi < 0 ? "this host has no Landlock to bound the files that are opened"
		                                       : "no directory bounds the files that a rule permits"};
	return mark_of(HOLD_WIDER, "the runtime's own calls pass, and so does what the wider rules let through");
}

struct mark *floor_marks(struct floor *floor, const struct landlock *landlock)
{
	struct mark *marks = calloc(floor->policy->sections[SECTION_RULES].count, sizeof *marks);
	struct survey survey = {.floor = floor, .landlock = landlock, .marks = marks};

	if (!marks)
		return NULL;
	marks[0] = mark_mode(floor, landlock);
	for (unsigned call = 1; call < CALL_COUNT; call++)
		if (call_number(call) >= 0 && !(call == CALL_clone3 && floor_hides_clone3(floor)))
			survey_call(&survey, call);
	for (uint32_t hook = 0; hook < image_hook_count(floor->policy); hook++)
		marks[image_hook(floor->policy, hook)->rule] = mark_of(HOLD_MONITOR_ONLY, WHY_HOOK);
	for (uint32_t rule = 1; rule < floor->policy->sections[SECTION_RULES].count; rule++)
		if (image_rule(floor->policy, rule)->action == ACTION_HANDLER && marks[rule].why)
			marks[rule].why = WHY_HANDLER;
	/* What detox implies is not the author's to mend, and an injected fault protects nothing. */
	for (uint32_t index = 1; index < floor->policy->sections[SECTION_RULES].count; index++) {
		const struct rule *rule = image_rule(floor->policy, index);

		marks[index].fails_strict &= rule->origin == ORIGIN_POLICY && !rule_is_fault(floor->policy, rule);
	}
	if (!floor->decisions.out_of_memory)
		return marks;
	free(marks);
	return NULL;
}

const struct grant *floor_runtime_call(const struct floor *floor, size_t index)
{
	return index < floor->grant_count ? &floor->grants[index] : NULL;
}
