/*
 * For which integer arguments the evaluator could permit a call. This follows policy/core/eval/judge.c and
 * policy/core/request/.
 */
#include "guards/floor/floor_state.h"
#include "policy/core/request/kernel_flags.h"
#include "policy/core/tables/rows.h"
#include "policy/describe/triggers.h"

#include <sched.h>

/* More clauses with tests than this would not fit into a filter. */
#define CLAUSES_LIMIT BPF_MAXINSNS
#define NO_CLAUSE UINT32_MAX
#define OPEN_WRITES (O_ACCMODE | O_TRUNC | OPEN_CREATES)

/* One of the things that a call is judged on. */
struct question {
	const struct visible_call *visible;
	enum operation_id operation;
	unsigned kind;   /* one bit of enum access, or 0 */
	bool named_only; /* asks only whether <escapes> overrules a group */
};

/* Whether the clause lets the call pass. Of the rules that name a call, only <escapes> overrules a group's permit. */
static bool favours(const struct policy_image *policy, const struct question *question, const struct clause *clause)
{
	return clause_permits(policy, clause) ||
	       (question->named_only && image_rule(policy, clause->rule)->origin != ORIGIN_ESCAPES);
}

static uint32_t index_of(const struct policy_image *policy, const struct clause *clause)
{
	return clause - image_clause(policy, 0);
}

static bool permits_any_path(const struct policy_image *policy)
{
	const struct index_node *nodes = image_section(policy, SECTION_NODES);

	for (uint32_t i = 0; i < policy->sections[SECTION_NODES].count; i++)
		if (nodes[i].leads)
			return true;
	for (uint32_t i = 1; i < policy->sections[SECTION_CLAUSES].count; i++) {
		const struct clause *clause = image_clause(policy, i);

		if (clause->key && clause_permits(policy, clause) &&
		    image_rule(policy, clause->rule)->origin == ORIGIN_POLICY)
			return true;
	}
	return policy->sections[SECTION_LEADING_REGEX].count;
}

/* There may be thousands of these clauses, and they have no test on an integer, so they are summed up once. */
static void sum_up_groups(struct path_groups *groups, const struct policy_image *policy, unsigned fired)
{
	struct clause_walk walk = clause_walk_start(policy, OP_ANY_PATH, false);

	for (unsigned kind = 0; kind < ACCESS_KINDS; kind++)
		groups->first_permit[kind] = groups->first_refusal[kind] = NO_CLAUSE;
	for (const struct clause *clause; (clause = clause_walk_next(policy, &walk));) {
		bool permits = clause_permits(policy, clause);
		uint32_t *first = permits ? groups->first_permit : groups->first_refusal;

		if (triggers_of_rule(policy, image_rule(policy, clause->rule)) & fired)
			continue;
		if (!permits && (clause->key || clause->tests || image_rule(policy, clause->rule)->conditions))
			continue;
		for (unsigned kind = 0; kind < ACCESS_KINDS; kind++)
			if (clause->access >> kind & 1)
				first[kind] = smaller(first[kind], index_of(policy, clause));
	}
	groups->permits_paths = permits_any_path(policy);
}

void permits_start(struct floor *floor)
{
	FOR_EACH_LAYER (layer, floor->policy)
		sum_up_groups(&floor->groups[layer.index], layer.policy, floor->fired);
}

static bool may_name_no_path(enum call_id call)
{
	const struct path_rule *rule = &path_rules[call_rows[call].first_path];

	return call_rows[call].path_count && (rule->null == NULL_PATH_NONE || rule->unless);
}

decision clause_matches(struct floor *floor, const struct visible_call *visible, const struct clause *clause,
                        struct outcomes to)
{
	const struct rule *rule = image_rule(floor->policy, clause->rule);

	if (triggers_of_rule(floor->policy, rule) & floor->fired)
		return to.no;
	if (!to.doubt_holds && (clause->key || rule_tests_caller(floor->policy, rule) ||
	                        (clause->by_access && may_name_no_path(visible->call))))
		return to.no;
	return chain_passes(&floor->decisions, floor->policy, visible, clause->tests, to);
}

/* The @path clause that settles the question if nothing before it does. */
static uint32_t group_clause(const struct floor *floor, const struct question *question)
{
	if (!question->kind || question->named_only)
		return NO_CLAUSE;

	uint32_t permit = floor->groups[floor->layer].first_permit[__builtin_ctz(question->kind)];
	uint32_t refusal = floor->groups[floor->layer].first_refusal[__builtin_ctz(question->kind)];

	if (permit != NO_CLAUSE &&
	    !clause_governs(floor->policy, image_clause(floor->policy, permit), question->operation, question->kind))
		permit = NO_CLAUSE;
	return may_name_no_path(question->visible->call) ? permit : smaller(permit, refusal);
}

/* Long policies repeat one test, such as `readonly`, with path after path. */
static bool repeats(const struct policy_image *policy, const struct clause *clause, const struct clause *earlier)
{
	if (!earlier || !clause_permits(policy, earlier) || earlier->by_group)
		return false;

	const struct test *a = image_test(policy, clause->tests), *b = image_test(policy, earlier->tests);

	return a->kind == TEST_MASK && b->kind == TEST_MASK && a->next == b->next && a->field == b->field &&
	       a->mask == b->mask && a->value == b->value;
}

/* Lists the clauses that seccomp can tell apart. The last may be one that always matches. */
static size_t gather(struct floor *floor, const struct question *question, const struct clause **list)
{
	const struct policy_image *policy = floor->policy;
	struct clause_walk walk = clause_walk_start(policy, question->operation, false);
	uint32_t last = group_clause(floor, question);
	size_t count = 0;

	for (const struct clause *clause;
	     (clause = clause_walk_next(policy, &walk)) && index_of(policy, clause) < last;) {
		if (!clause_applies(policy, clause, question->visible->call, question->operation, question->kind) ||
		    (question->named_only && clause->by_group) ||
		    repeats(policy, clause, count ? list[count - 1] : NULL))
			continue;

		struct outcomes alone = {END_ALLOW, END_KILL, favours(policy, question, clause)};
		decision matches = clause_matches(floor, question->visible, clause, alone);

		if (matches != END_KILL)
			list[count++] = clause;
		if (matches == END_ALLOW || count == CLAUSES_LIMIT)
			return count;
	}
	if (last != NO_CLAUSE)
		list[count++] = image_clause(policy, last);
	return count;
}

static decision answer(struct floor *floor, struct question question, decision yes, decision no)
{
	const struct policy_image *policy = floor->policy;
	const struct clause *list[CLAUSES_LIMIT];
	size_t count = gather(floor, &question, list);
	bool may_lead = is_on_the_way(question.operation, question.kind) && floor->groups[floor->layer].permits_paths;
	decision next = mode_permits(policy) || may_lead ? yes : no;

	if (count == CLAUSES_LIMIT) {
		floor->calls[question.visible->call].is_widened = true;
		return yes;
	}
	while (count--) {
		const struct clause *clause = list[count];
		bool permits = favours(policy, &question, clause);
		decision verdict = permits ? yes : no;

		/* A call in <escapes> is permitted only by a rule that names it, and not by a group. */
		if (clause->by_group && permits && policy->settings.implies_escapes)
			verdict = answer(floor,
			                 (struct question){question.visible, question.operation, question.kind, true},
			                 yes, no);
		next = clause_matches(floor, question.visible, clause, (struct outcomes){verdict, next, permits});
	}
	return next;
}

/* A call that can write always needs write access, so that alone is asked about. Any other has one kind of access. */
static decision operation_permitted(struct floor *floor, const struct visible_call *visible,
                                    enum operation_id operation, decision yes, decision no)
{
	unsigned kinds = operation_access(operation);
	unsigned kind = kinds & ACCESS_WRITE ? ACCESS_WRITE : kinds & ACCESS_LOOKUP ? ACCESS_LOOKUP : kinds;

	return answer(floor, (struct question){visible, operation, kind, false}, yes, no);
}

static decision branch(struct floor *floor, struct value value, uint64_t mask, uint64_t bits, decision then,
                       decision otherwise)
{
	return value_has(&floor->decisions, value, mask, bits, (struct outcomes){then, otherwise, true});
}

static decision open_asked(struct floor *floor, struct visible_call visible, unsigned kind, decision yes, decision no)
{
	const struct question question = {&visible, OP_open, kind, false};
	struct value *mode = &visible.fields[FIELD_open_mode];

	if (visible.call == CALL_openat2)
		return answer(floor, question, yes, no);
	value_fix(mode, ~07777UL, 0);

	decision with_mode = answer(floor, question, yes, no);

	value_fix(mode, UINT64_MAX, 0);
	return branch(floor, visible.fields[FIELD_open_flags], OPEN_CREATES, 0, answer(floor, question, yes, no),
	              with_mode);
}

static decision open_permitted(struct floor *floor, struct visible_call visible, decision yes, decision no)
{
	struct value flags = visible.fields[FIELD_open_flags];

	if (flags.unknown & O_PATH) {
		no = open_asked(floor, visible, ACCESS_READ, yes, open_asked(floor, visible, ACCESS_WRITE, yes, no));
		return open_asked(floor, visible, ACCESS_LOOKUP, yes, no);
	}

	decision contents =
	        branch(floor, flags, OPEN_WRITES, 0, yes, open_asked(floor, visible, ACCESS_WRITE, yes, no));

	contents = branch(floor, flags, O_ACCMODE, O_WRONLY, contents,
	                  open_asked(floor, visible, ACCESS_READ, contents, no));
	value_fix(&visible.fields[FIELD_open_flags],
	          ~(uint64_t)(O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC | O_EMPTYPATH), 0);
	return branch(floor, flags, O_PATH, O_PATH, open_asked(floor, visible, ACCESS_LOOKUP, yes, no), contents);
}

/* Of a send's destination, seccomp sees only whether sendto names one. */
static decision destination_permitted(struct floor *floor, decision yes, decision no)
{
	struct value arguments[CALL_ARGUMENTS];

	plain_arguments(arguments, ~0U);

	struct visible_call visible = visible_call_of(CALL_connect, arguments);

	visible.call = CALL_sendto;
	no = operation_permitted(floor, &visible, OP_connect, yes, no);
	/* The runtime changes the address and its length, but neither from nor to zero. */
	plain_arguments(arguments, 0);
	return branch(floor, arguments[4], UINT64_MAX, 0, yes, branch(floor, arguments[5], UINT32_MAX, 0, yes, no));
}

/* For a call whose arguments choose between its usual operation and another. */
static decision either_permitted(struct floor *floor, const struct visible_call *visible, decision yes, decision no)
{
	const uint16_t *operations = call_operations(visible->call);
	const struct value *fields = visible->fields;
	decision usual = operation_permitted(floor, visible, operations[0], yes, no);
	decision other = operation_permitted(floor, visible, operations[1], yes, no);

	if (usual == other)
		return usual;
	switch (visible->call) {
	case CALL_unlinkat:
		return branch(floor, fields[FIELD_unlink_flags], AT_REMOVEDIR, AT_REMOVEDIR, other, usual);
	case CALL_preadv2:
	case CALL_pwritev2:
		return branch(floor, fields[FIELD_preadv_offset], UINT64_MAX, UINT64_MAX, other, usual);
	case CALL_prlimit64:
		other = branch(floor, fields[FIELD_getrlimit_old], UINT64_MAX, 0, other,
		               operation_permitted(floor, visible, OP_setrlimit, usual, no));
		return branch(floor, fields[FIELD_getrlimit_new], UINT64_MAX, 0, usual, other);
	default:
		/* An empty path chooses the other, and only the flag that permits one can be seen. */
		other = operation_permitted(floor, visible, operations[1], yes, usual);
		return branch(floor, fields[FIELD_ARGUMENT + path_rules[call_rows[visible->call].first_path].flags],
		              AT_EMPTY_PATH, AT_EMPTY_PATH, other, usual);
	}
}

/* With some arguments these calls do what other arguments ask for outright, and need that verdict too. */
static decision implied_permitted(struct floor *floor, struct visible_call implied, decision yes, decision no)
{
	struct value *fields = implied.fields, first = fields[0];

	if (implied.call == CALL_unshare) {
		value_fix(&fields[FIELD_unshare_flags], CLONE_NEWNS, CLONE_NEWNS);
		no = operation_permitted(floor, &implied, OP_unshare, yes, no);
		return branch(floor, first, UNSHARE_EMPTY_MNTNS, 0, yes, no);
	}
	value_fix(&fields[FIELD_socket_domain], UINT64_MAX, AF_PACKET);
	no = branch(floor, fields[FIELD_socket_type], (uint32_t) ~(SOCK_CLOEXEC | SOCK_NONBLOCK), SOCK_PACKET,
	            operation_permitted(floor, &implied, OP_socket, yes, no), yes);
	return branch(floor, first, UINT32_MAX, AF_INET, no, yes);
}

static decision layer_permitted(struct floor *floor, enum call_id call, const struct value arguments[CALL_ARGUMENTS],
                                decision yes, decision no)
{
	const struct plan *plan = policy_plan(floor->policy, call);

	if (plan->settled)
		return action_permits(plan->verdict.action) ? yes : no;

	const uint16_t *operations = call_operations(call);
	struct visible_call visible = visible_call_of(call, arguments);

	if (operations[0] == OP_open)
		return open_permitted(floor, visible, yes, no);
	if (call == CALL_unshare || call == CALL_socket)
		yes = implied_permitted(floor, visible, yes, no);
	if (call == CALL_sendto)
		yes = destination_permitted(floor, yes, no);
	if (call_alternative(call))
		return either_permitted(floor, &visible, yes, no);
	return operation_permitted(floor, &visible, operations[0], yes, no);
}

decision call_permitted(struct floor *floor, enum call_id call, const struct value arguments[CALL_ARGUMENTS],
                        decision yes, decision no)
{
	const struct policy_image *whole = floor->policy;

	FOR_EACH_LAYER (layer, whole) {
		floor->policy = layer.policy;
		floor->layer = layer.index;
		yes = layer_permitted(floor, call, arguments, yes, no);
	}
	floor->policy = whole;
	return yes;
}
