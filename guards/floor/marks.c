/* Marks each clause for each system call that it covers, and merges those marks into one for its rule. */
#include "guards/floor/marks.h"

#include "guards/floor/mark_survey.h"
#include "policy/core/eval/handlers.h"
#include "policy/core/tables/rows.h"
#include "policy/describe/triggers.h"

#include <errno.h>
#include <stdlib.h>

#define WHY_RUNTIME "the runtime makes this call too"
#define WHY_CALLER "the kernel cannot see who calls, or count calls"
#define WHY_MEMORY "the rule tests a value that seccomp cannot read, such as one in memory"
#define WHY_OVERLAP "an earlier rule permits some of these calls, and seccomp cannot tell which"
#define WHY_DISGUISE "another system call can have the same effect, depending on arguments that seccomp cannot read"
#define WHY_STAYS "after its `until`, Landlock still grants what the rule has permitted"
#define WHY_HOOK "the kernel sees only system calls"
#define WHY_HANDLER "the kernel cannot run a handler"
#define WHY_NEIGHBOURS                                                                                                 \
	"its path is missing or may be removed, so Landlock would grant the directory with the other files in it; "    \
	"create the path first, or give it a directory of its own"
#define WHY_MODE                                                                                                       \
	"the kernel also permits the calls that the runtime makes, and whatever the rules marked wider let through"
#define WHY_UNBOUNDED "a rule permits paths that are not confined to any directory, so Landlock cannot restrict them"
#define WHY_NO_PATHS "Landlock does not check the paths of this system call"

/* A rule shows the reason of its most serious mark, and of those the first. */
static int gravity(const struct mark *mark)
{
	return !mark->why ? 0 : mark->fails_strict ? 3 : mark->is_minor ? 1 : 2;
}

static void merge(struct mark *mark, struct mark added)
{
	enum hold hold = !mark->hold || mark->hold == added.hold ? added.hold : HOLD_WIDER;

	if (gravity(&added) > gravity(mark))
		*mark = added;
	mark->hold = hold;
}

static const char *why_unrestricted(const struct landlock *landlock, const struct clause_grant *grant, unsigned rights)
{
	if (grant->fit == FIT_ANYWHERE)
		return "its paths are not confined to any directory, so Landlock cannot restrict them";
	if (rights & landlock->wanted.files)
		return landlock->abi > 0 ? "this kernel's Landlock is too old" : "this host has no Landlock";
	return "the mode or another rule permits this access to almost any path, and Landlock cannot make exceptions";
}

static unsigned granted_above(const struct landlock *landlock, const struct clause *clause, unsigned rights)
{
	struct bytes start = key_start(landlock->floor->policy, clause);

	return granted_rights_at(landlock, start.start, start.length) & rights;
}

static bool tests_only_access(const struct policy_image *policy, const struct clause *clause)
{
	const struct test *test = image_test(policy, clause->tests);

	return !clause->tests || (clause->operation == OP_open && test->kind == TEST_MASK && !test->next &&
	                          test->field == FIELD_open_flags && !test->value && !(clause->access & ACCESS_WRITE));
}

/* The author of a policy cannot change a shipped include, so its refusals do not stop a strict floor. */
static bool is_authors_refusal(const struct policy_image *policy, const struct clause *clause)
{
	return !clause_permits(policy, clause) && *image_string(policy, image_rule(policy, clause->rule)->file) != '<';
}

/* For a clause that decides on the contents or the names of files. */
static struct mark mark_files(const struct survey *survey, const struct clause *clause,
                              const struct clause_grant *grant)
{
	const struct landlock *landlock = survey->landlock;
	const struct policy_image *policy = survey->floor->policy;
	/* These two come with the others, and mark_exposure() looks at them where they do not. */
	unsigned rights = grant->rights & ~(FILE_TRUNCATE | FILE_REFER) ?: grant->rights;
	unsigned loose = rights & (~landlock->held.files | granted_rights_at(landlock, "", 0));
	struct mark mark = mark_of(HOLD_MONITOR_ONLY, why_unrestricted(landlock, grant, loose));

	if (loose & landlock->held.files) {
		mark.why = "Landlock grants the root directory, which is the nearest one to a permitted path";
		mark = blame_grant(landlock, mark, (struct bytes){"", 0}, loose);
	} else if (loose && grant->fit != FIT_ANYWHERE && !(loose & landlock->wanted.files)) {
		mark = blame_unbounded(landlock, mark, loose);
	}
	if (!loose && !clause_permits(policy, clause) && clause->key && granted_above(landlock, clause, rights)) {
		mark.hold = granted_above(landlock, clause, rights) == rights ? HOLD_MONITOR_ONLY : HOLD_WIDER;
		mark.why = "it lies within a directory that Landlock grants";
		mark = blame_grant(landlock, mark, key_start(policy, clause), rights);
		loose = rights;
	}
	/* Where a permitting rule is not bounded, it is the mode that fails: see mark_mode(). */
	mark.fails_strict = is_authors_refusal(policy, clause) && loose & FILE_CONTENTS;
	if (loose && loose != rights)
		mark.hold = HOLD_WIDER;
	if (loose)
		return mark;
	if (!clause_permits(policy, clause))
		return mark_of(HOLD_WIDER, "Landlock refuses opening, creating, removing and renaming outside the "
		                           "directories that it grants, but not stat or attributes");
	if (grant->fit != FIT_EXACT)
		return mark_of(HOLD_WIDER, "Landlock grants the whole directory");
	if (image_rule(policy, clause->rule)->conditions)
		return mark_of(HOLD_WIDER, WHY_CALLER);
	if (grant->grants_removal_above)
		return mark_of(HOLD_WIDER, "Landlock also lets empty directories beside its directory be removed");
	if (clause->by_access || clause->operation == OP_execve)
		return mark_of(HOLD_WIDER, "Landlock confines opening, creating, removing and renaming to these paths, "
		                           "but not stat, attributes or exec");
	return tests_only_access(policy, clause)
	               ? mark_of(HOLD_EXACT, NULL)
	               : mark_of(HOLD_WIDER, "Landlock checks the path, but not the other arguments");
}

/* Whether the clause matches a call that the runtime's gate passes for the runtime's sake, whatever the policy says. */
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

	for (unsigned other = 1; other < CALL_COUNT && call_rows[survey->visible.call].path_count; other++)
		if (floor->calls[other].runtime == END_ALLOW && call_number(other) >= 0 &&
		    call_rows[other].path_count && call_spelling(other)->operation == operation &&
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
	const char *why = rule_tests_caller(floor->policy, image_rule(floor->policy, clause->rule)) ? WHY_CALLER
	                  : clause->needs & NEED_PATHS                                              ? WHY_NO_PATHS
	                                                                                            : WHY_MEMORY;

	if (may == END_KILL)
		return mark_of(HOLD_NOT_NEEDED, NULL);
	if (permits && floor->mode == FLOOR_FULL && policy_plan(floor->policy, survey->visible.call)->settled)
		return mark_of(HOLD_EXACT, NULL);
	if (is_supervised(survey, clause))
		return mark_supervised(survey, clause);
	if (permits && !is_seen && !survey->unsure.why)
		survey->unsure = mark_with_remedy(mark_caused_by(mark_of(HOLD_WIDER, WHY_OVERLAP), clause->rule),
		                                  REMEDY_OVERLAP);
	if (permits && survey->is_disguised && call->policy != END_ALLOW && call->runtime != END_ALLOW)
		return mark_of(HOLD_WIDER, WHY_DISGUISE);
	if (permits ? must == END_ALLOW : call->policy == END_KILL && call->runtime == END_KILL && !passes)
		return mark_of(HOLD_EXACT, NULL);
	if (floor->mode == FLOOR_FULL && clause->needs & NEED_PATHS)
		return mark_unsupervised_path(survey, clause);
	if (grant->rights &&
	    (survey->operation == OP_open || (clause->needs & NEED_PATHS && !(clause->needs & NEED_ADDRESS))))
		return mark_files(survey, clause, grant);
	/* After rules that permit addresses, a plain refusal is what restricts them. */
	if (clause->needs & NEED_ADDRESS ||
	    (!permits && survey->unsure.why && refuses_all(floor->policy, clause) &&
	     (survey->visible.call == CALL_connect || survey->visible.call == CALL_bind)))
		return mark_address(survey, clause);
	if (call->is_widened)
		return mark_with_remedy(mark_of(HOLD_MONITOR_ONLY, "the policy is too large for one seccomp filter"),
		                        "test fewer values of this call's arguments");
	if (passes)
		return mark_of(HOLD_MONITOR_ONLY, is_seen ? WHY_RUNTIME : why);
	if (!is_seen)
		return mark_of(call->policy == END_ALLOW || (permits ? may == END_ALLOW : must == END_KILL)
		                       ? HOLD_MONITOR_ONLY
		                       : HOLD_WIDER,
		               why);
	if (!permits && survey->unsure.why) {
		struct mark mark = survey->unsure;

		mark.hold = call->policy == END_ALLOW ? HOLD_MONITOR_ONLY : HOLD_WIDER;
		return mark;
	}
	return matches_runtime_call(survey, clause) ? mark_of(HOLD_WIDER, WHY_RUNTIME) : mark_of(HOLD_EXACT, NULL);
}

/* Whether the rule restricts the network or truncation without naming an address or a path, as by who calls. */
static bool restricts_without_target(const struct survey *survey, const struct clause *clause)
{
	const struct policy_image *policy = survey->floor->policy;
	enum call_id call = survey->visible.call;

	return (call == CALL_socket || call == CALL_connect || call == CALL_bind || call == CALL_truncate) &&
	       !(clause->needs & (NEED_PATHS | NEED_ADDRESS)) &&
	       !(clause_permits(policy, clause) && mode_permits(policy));
}

/* Where seccomp may pass a call that the clause refuses, only Landlock can hold the refusal. */
static void mark_exposure(const struct survey *survey, const struct clause *clause, struct mark *mark)
{
	const struct policy_image *policy = survey->floor->policy;
	bool is_left_to_landlock = clause->needs || survey->operation == OP_open || survey->unsure.why ||
	                           image_rule(policy, clause->rule)->conditions ||
	                           survey->floor->calls[survey->visible.call].is_widened;

	if (mark->hold <= HOLD_EXACT || mark->fails_strict || !is_authors_refusal(policy, clause) ||
	    !is_left_to_landlock || !accesses_of(survey->operation))
		return;

	const struct clause_grant *found = refusal_exposure(survey->landlock, clause);
	unsigned loose = found->rights & ~survey->landlock->held.files;

	if (!(found->exposed & accesses_of(survey->operation)))
		return;
	*mark = mark_of(mark->hold, found->why_exposed ?: why_unrestricted(survey->landlock, found, loose));
	mark->fails_strict = true;
	if (!found->why_exposed && !(loose & survey->landlock->wanted.files))
		*mark = blame_unbounded(survey->landlock, *mark, loose);
}

/* At a trigger the supervisor and seccomp narrow, but Landlock does not, nor do the runtime's calls. */
static struct mark mark_ending(const struct survey *survey, const struct clause *clause, struct mark mark)
{
	const struct floor_call *call = &survey->floor->calls[survey->visible.call];
	bool is_full = survey->floor->mode == FLOOR_FULL;

	if (!mark.hold || is_supervised(survey, clause))
		return mark;
	if (!is_full && (clause->needs & (NEED_PATHS | NEED_ADDRESS) || survey->operation == OP_open))
		return mark_of(larger(mark.hold, HOLD_WIDER), mark.hold == HOLD_MONITOR_ONLY ? mark.why : WHY_STAYS);
	if (mark.hold == HOLD_EXACT && call->runtime != END_KILL && !call->is_substitute &&
	    survey->operation != OP_execve)
		return mark_of(HOLD_WIDER, WHY_RUNTIME);
	return mark;
}

static void survey_operation(struct survey *survey)
{
	const struct policy_image *policy = survey->floor->policy;
	unsigned kinds = operation_access(survey->operation);
	/* The supervisor also holds a @path group's refusal of sockets. */
	unsigned refusable = kinds | (survey->floor->mode == FLOOR_FULL ? socket_access(survey->operation) : 0);
	struct clause_walk walk = clause_walk_start(policy, survey->operation, refusable);

	for (const struct clause *clause; (clause = clause_walk_next(policy, &walk));) {
		if (!clause_applies(policy, clause, survey->visible.call, survey->operation,
		                    clause_permits(policy, clause) ? kinds : refusable))
			continue;

		struct mark mark = mark_clause(survey, clause);

		if (triggers_of_rule(policy, image_rule(policy, clause->rule)))
			mark = mark_ending(survey, clause, mark);
		if (survey->floor->mode != FLOOR_FULL) {
			mark.fails_strict |= mark.hold == HOLD_MONITOR_ONLY && restricts_without_target(survey, clause);
			mark_exposure(survey, clause, &mark);
		}
		if (mark.why && !clause_permits(policy, clause) && image_rule(policy, clause->rule)->conditions)
			mark.remedy = "refuse these calls to every caller";
		if (mark.hold)
			merge(&survey->marks[clause->rule], mark);
	}
}

/* Whether an empty path, which seccomp cannot see, turns the call into another operation. */
static bool hides_choice(enum call_id call)
{
	return call_rows[call].path_count && path_rules[call_rows[call].first_path].empty && call_alternative(call);
}

static void survey_call(struct survey *survey, enum call_id call)
{
	const uint16_t *operations = call_operations(call);
	struct value arguments[CALL_ARGUMENTS];

	for (size_t i = 0; operations[i]; i++) {
		bool is_implied = operations[i] == call_implied(call);

		/* A send's destination, or the address that listen binds, matters only if the call may be made. */
		if (is_implied && survey->floor->calls[call].policy == END_KILL)
			continue;
		plain_arguments(arguments, is_implied ? ~0U : call_rows[call].altered);
		survey->visible = visible_call_of(is_implied ? CALL_connect : call, arguments);
		survey->visible.call = call;
		survey->operation = operations[i];
		survey->is_disguised = i && !is_implied && hides_choice(call);
		survey->unsure = mark_of(HOLD_WIDER, is_implied || hides_choice(call) ? WHY_DISGUISE : NULL);
		survey->for_caller_count = 0;
		survey_operation(survey);
	}
}

static struct mark mark_mode(const struct floor *floor, const struct landlock *landlock)
{
	unsigned loose = ~landlock->held.files | granted_rights_at(landlock, "", 0);
	const struct policy_image *policy = floor->policy;
	const struct mark usual = {.hold = HOLD_WIDER, .why = WHY_MODE, .is_minor = true};

	if (mode_permits(policy))
		return mark_of(HOLD_EXACT, NULL);
	if (floor->mode == FLOOR_FULL)
		return usual;
	/* A kernel that cannot hold truncation is accepted, and listed by landlock_lacks(). */
	if (landlock->abi > 0 && landlock->abi < ABI_TRUNCATE)
		loose &= ~(unsigned)FILE_TRUNCATE;
	/* A right that a rule explicitly gives for every path is one that the policy does not mean to restrict. */
	for (uint32_t index = 1; index < policy->sections[SECTION_CLAUSES].count; index++) {
		const struct clause *clause = image_clause(policy, index);

		if (landlock->clauses[index].fit == FIT_ANYWHERE &&
		    (clause->key ? has_every_path(policy, &image_test(policy, clause->key)->pattern)
		                 : !clause->tests || !(clause->needs & NEED_PATHS)) &&
		    !image_rule(policy, clause->rule)->conditions)
			loose &= ~landlock->clauses[index].rights;
	}
	if (!(loose & FILE_EXISTING))
		return usual;

	struct mark mark = {.hold = HOLD_WIDER, .fails_strict = true, .why = WHY_UNBOUNDED};

	if (landlock->abi < 0) {
		mark.why = "this host has no Landlock to restrict which files are opened";
		return mark;
	}
	return blame_unbounded(landlock, blame_grant(landlock, mark, (struct bytes){"", 0}, loose & FILE_EXISTING),
	                       loose & FILE_EXISTING);
}

static void mark_fallbacks(const struct landlock *landlock, struct mark *marks)
{
	for (size_t i = 0; i < landlock->region_count; i++) {
		const struct region *region = &landlock->regions[i];
		struct mark *mark = &marks[image_clause(landlock->floor->policy, region->clause)->rule];

		if (region->is_fallback && !mark->fails_strict && region_exposes_neighbours(landlock, region))
			*mark = (struct mark){.hold = HOLD_WIDER, .fails_strict = true, .why = WHY_NEIGHBOURS};
	}
}

static void mark_all_unheld(const struct policy_image *policy, struct mark *marks)
{
	/* A blacklist's mode refuses nothing. */
	for (uint32_t rule = mode_permits(policy); rule < policy->sections[SECTION_RULES].count; rule++)
		if (marks[rule].hold)
			marks[rule] = mark_with_remedy(mark_of(HOLD_MONITOR_ONLY, "the floor is off"),
			                               marks[rule].hold < HOLD_MONITOR_ONLY ? "floor:on" : NULL);
}

struct mark *floor_marks(struct floor *floor, struct landlock *landlock)
{
	struct mark *marks = calloc(floor->policy->sections[SECTION_RULES].count, sizeof *marks);
	struct survey survey = {.floor = floor, .landlock = landlock, .marks = marks};

	if (!marks)
		return NULL;
	regions_resolve(landlock);
	marks[0] = mark_mode(floor, landlock);
	for (unsigned call = 1; call < CALL_COUNT; call++)
		if (call_number(call) >= 0 && !(call == CALL_clone3 && floor_hides_clone3(floor)))
			survey_call(&survey, call);
	for (uint32_t hook = 0; hook < image_hook_count(floor->policy); hook++)
		marks[image_hook(floor->policy, hook)->rule] = mark_of(HOLD_MONITOR_ONLY, WHY_HOOK);
	for (uint32_t rule = 1; rule < floor->policy->sections[SECTION_RULES].count; rule++)
		if (image_rule(floor->policy, rule)->action == ACTION_HANDLER && marks[rule].why)
			marks[rule] = (struct mark){
			        .hold = marks[rule].hold, .fails_strict = marks[rule].fails_strict, .why = WHY_HANDLER};
	mark_fallbacks(landlock, marks);
	/* The author cannot change the rules that detox implies, and an injected fault protects nothing. */
	for (uint32_t index = 1; index < floor->policy->sections[SECTION_RULES].count; index++) {
		const struct rule *rule = image_rule(floor->policy, index);

		marks[index].fails_strict &= rule->origin == ORIGIN_POLICY && !rule_is_fault(floor->policy, rule);
		marks[index].has_cause &= marks[index].cause != index;
	}
	if (floor->mode == FLOOR_OFF)
		mark_all_unheld(floor->policy, marks);
	if (!floor->decisions.out_of_memory && landlock->error != -ENOMEM)
		return marks;
	free(marks);
	return NULL;
}

const struct grant *floor_runtime_call(const struct floor *floor, size_t index)
{
	return index < floor->grant_count ? &floor->grants[index] : NULL;
}
