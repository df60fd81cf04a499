/*
 * Reduces a policy to what a container runtime or systemd can be told. Their entries have no order, so a call's rules
 * carry over only where those that differ from its fallback can stand side by side. In doubt the call is permitted.
 */
#include "policy/authoring/convert/convert.h"
#include "policy/eval/handlers.h"

#define CASE_LIMIT 64

/* One of these holds. */
struct alternatives {
	struct conjunction items[CASE_LIMIT];
	unsigned count;
	bool is_wider; /* than the test that it stands for */
};

static const struct verdict allowed = {.action = ACTION_ALLOW};

void filter_lose(struct filter *filter, const char *loss)
{
	if (!(*trie_value(filter->workspace, &filter->told, loss, strlen(loss)))++)
		*VECTOR_ADD(filter->workspace, &filter->losses, const char *) =
		        workspace_copy(filter->workspace, loss, strlen(loss));
}

static void lose_rule(struct filter *filter, uint32_t number)
{
	const struct rule *rule = image_rule(filter->image, number);
	char buffer[PATH_MAX + 128];
	struct text text = TEXT_OVER(buffer);
	const char *file = image_string(filter->image, rule->file);

	if (rule->origin == ORIGIN_BASE || rule->origin == ORIGIN_EXEC_GUARD) {
		text_string(&text,
		            rule->origin == ORIGIN_BASE ? "the base: its calls are allowed more widely" : "guard exec");
	} else {
		text_escaped(&text, file, strlen(file));
		text_format(&text, ":%u: %s", rule->line,
		            rule->action == ACTION_HANDLER  ? "its handler is not run"
		            : rule->action == ACTION_RETURN ? "no result can be faked, so the call is allowed"
		            : rule->action == ACTION_LOG && action_permits(filter->otherwise.action) ? "not recorded"
		            : action_permits(rule->action) ? "allowed without its conditions"
		                                           : "not refused");
	}
	filter_lose(filter, buffer);
}

static void widen(struct alternatives *result)
{
	result->items[0] = (struct conjunction){0};
	result->count = 1;
	result->is_wider = true;
}

/* The argument that holds the field, or -1. Where a CPU's call fixes the field, or passes it in memory, there is none.
 */
static int argument_of(enum call_id call, const struct test *test)
{
	for (unsigned i = 0; i < call_spelling(call)->count; i++)
		if (spelling_arguments(call_spelling(call))[i].field == test->field ||
		    test->field == FIELD_ARGUMENT + i)
			return (int)i;
	return -1;
}

static void both(struct alternatives *result, const struct alternatives *other)
{
	struct alternatives product = {.is_wider = result->is_wider || other->is_wider};

	if (result->count * other->count > CASE_LIMIT) {
		result->is_wider = true;
		return;
	}
	for (unsigned pair = 0; pair < result->count * other->count; pair++) {
		const struct conjunction *a = &result->items[pair / other->count],
		                         *b = &other->items[pair % other->count];
		uint64_t clash = 0;

		for (unsigned i = 0; i < CALL_ARGUMENTS; i++) {
			clash |= (a->values[i] ^ b->values[i]) & a->masks[i] & b->masks[i];
			product.items[product.count].masks[i] = a->masks[i] | b->masks[i];
			product.items[product.count].values[i] = a->values[i] | b->values[i];
		}
		product.count += !clash;
	}
	*result = product;
}

static void either(struct alternatives *result, const struct alternatives *other)
{
	if (result->count + other->count > CASE_LIMIT) {
		widen(result);
		return;
	}
	memcpy(result->items + result->count, other->items, other->count * sizeof *other->items);
	result->count += other->count;
	result->is_wider |= other->is_wider;
}

static void reduce_chain(const struct filter *filter, enum call_id call, uint32_t chain, bool any,
                         struct alternatives *result);

static void reduce_test(const struct filter *filter, enum call_id call, const struct test *test,
                        struct alternatives *result)
{
	bool is_integer = test->kind == TEST_MASK || (test->kind == TEST_RANGE && test->span < CASE_LIMIT);
	int argument = is_integer && filter->has_arguments ? argument_of(call, test) : -1;

	*result = (struct alternatives){0};
	if (test->kind == TEST_ALL || test->kind == TEST_ANY) {
		reduce_chain(filter, call, test->operand, test->kind == TEST_ANY, result);
	} else if (argument < 0) {
		widen(result);
	} else {
		uint64_t mask = test->kind == TEST_MASK ? test->mask : UINT64_MAX >> (64 - test->bits);

		for (uint64_t step = 0; step <= (test->kind == TEST_MASK ? 0 : test->span); step++) {
			result->items[result->count].masks[argument] = mask;
			result->items[result->count++].values[argument] =
			        (test->kind == TEST_MASK ? test->value : test->low + step) & mask;
		}
	}
}

static void reduce_chain(const struct filter *filter, enum call_id call, uint32_t chain, bool any,
                         struct alternatives *result)
{
	struct alternatives one;

	*result = (struct alternatives){.count = !any};
	for (; chain; chain = image_test(filter->image, chain)->next) {
		reduce_test(filter, call, image_test(filter->image, chain), &one);
		(any ? either : both)(result, &one);
	}
}

static bool is_always(const struct conjunction *when)
{
	return memcmp(when, &(struct conjunction){0}, sizeof *when) == 0;
}

/* A filter can make a call return 0, as it does an errno, and no other result. */
static struct verdict as_filtered(const struct filter *filter, struct verdict verdict)
{
	bool is_faked = verdict.action == ACTION_RETURN && (verdict.result || !filter->has_arguments);

	return is_faked || verdict.action == ACTION_HANDLER ? allowed : verdict;
}

static bool same_action(struct verdict a, struct verdict b)
{
	return a.action == b.action && a.result == b.result;
}

/* What has been decided of one call so far. */
struct reduction {
	enum call_id call;
	bool has_several; /* operations, of which the arguments choose */
	struct filter_case *cases;
	bool has_permitted;                          /* a rule has, so no later refusal can be stated apart from it */
	uint32_t dropped[CASE_LIMIT], dropped_count; /* refusals that are lost if anything is permitted */
};

static void add_case(struct filter *filter, struct reduction *reduction, struct conjunction when,
                     struct verdict verdict)
{
	struct filter_case **link = &reduction->cases;

	for (; *link; link = &(*link)->next)
		if (is_always(&(*link)->when) || memcmp(&(*link)->when, &when, sizeof when) == 0)
			return;
	if (is_always(&when))
		link = &reduction->cases;
	*link = NEW(filter->workspace, struct filter_case);
	**link = (struct filter_case){when, verdict, NULL};
}

static void drop_refusal(struct filter *filter, struct reduction *reduction, uint32_t rule)
{
	if (action_permits(filter->otherwise.action) || reduction->dropped_count == CASE_LIMIT)
		lose_rule(filter, rule);
	else
		reduction->dropped[reduction->dropped_count++] = rule;
}

/* Returns whether the clause leaves nothing to later ones. */
static bool reduce_clause(struct filter *filter, struct reduction *reduction, const struct clause *clause)
{
	struct verdict written = image_verdict(filter->image, clause->rule, REASON_RULE);
	struct verdict verdict = as_filtered(filter, written);
	bool is_conditional = clause->key || clause->by_access || image_rule(filter->image, clause->rule)->conditions;
	bool is_total = !is_conditional && !clause->tests, fallback_permits = action_permits(filter->otherwise.action);
	struct alternatives when;

	reduce_chain(filter, reduction->call, clause->tests, false, &when);
	when.is_wider |= is_conditional;
	if (action_permits(verdict.action)) {
		bool is_unrecorded = verdict.action == ACTION_LOG && filter->otherwise.action != ACTION_LOG;

		if (!same_action(verdict, written) || (fallback_permits ? is_unrecorded : when.is_wider))
			lose_rule(filter, clause->rule);
		for (unsigned i = 0; i < when.count && !fallback_permits; i++)
			add_case(filter, reduction, when.items[i], verdict);
		for (; reduction->dropped_count; reduction->dropped_count--)
			lose_rule(filter, reduction->dropped[reduction->dropped_count - 1]);
		reduction->has_permitted = true;
	} else if (when.is_wider || reduction->has_permitted || reduction->has_several ||
	           (!fallback_permits && !is_total)) {
		drop_refusal(filter, reduction, clause->rule);
	} else {
		for (unsigned i = 0; i < when.count; i++)
			add_case(filter, reduction, when.items[i], verdict);
	}
	return is_total;
}

static void reduce_operation(struct filter *filter, struct reduction *reduction, enum operation_id operation)
{
	unsigned access = operation_access(operation);
	struct clause_walk walk = clause_walk_start(filter->image, operation, access);

	for (const struct clause *clause; (clause = clause_walk_next(filter->image, &walk));) {
		if ((clause->call && clause->call != reduction->call) ||
		    (clause->by_access && !clause_governs(filter->image, clause, operation, access)))
			continue;
		if (reduce_clause(filter, reduction, clause))
			return;
	}
	/* A harmless probe must not kill. */
	if (access & ACCESS_LOOKUP && !action_permits(filter->otherwise.action) && !reduction->cases) {
		add_case(filter, reduction, (struct conjunction){0}, allowed);
		filter_lose(filter, operation == OP_open ? "probes: every file may be opened, for writing too"
		                                         : "probes: every path may be looked up");
	}
}

/* A send names its destination, and a listen takes its port, where a filter does not see it. */
static void lose_implied(struct filter *filter, const struct reduction *reduction, enum operation_id operation)
{
	const struct plan *plan = policy_plan(filter->image, operation_info(operation)->classic);
	struct verdict own = reduction->cases ? reduction->cases->verdict : filter->otherwise;

	if (action_permits(own.action) && !(plan->settled && action_permits(plan->verdict.action)))
		filter_lose(filter, operation == OP_connect
		                            ? "a send may name any destination, whatever holds for connect"
		                            : "listen may bind a socket, whatever holds for bind");
}

static struct filter_case *reduce_call(struct filter *filter, enum call_id call)
{
	const struct plan *plan = policy_plan(filter->image, call);
	const uint16_t *operations = call_operations(call);
	/* A send's destination and a listen's port are other operations, but cannot permit the call. */
	bool implies = operations[1] == OP_connect || operations[1] == OP_bind;
	struct reduction reduction = {.call = call, .has_several = operations[1] && !implies};

	if (plan->settled && same_action(as_filtered(filter, plan->verdict), plan->verdict))
		add_case(filter, &reduction, (struct conjunction){0}, plan->verdict);
	else
		for (size_t i = 0; operations[i] && (!i || !implies); i++)
			reduce_operation(filter, &reduction, operations[i]);
	if (implies)
		lose_implied(filter, &reduction, operations[1]);

	struct filter_case **link = &reduction.cases;
	while (*link)
		if (same_action((*link)->verdict, filter->otherwise))
			*link = (*link)->next;
		else
			link = &(*link)->next;
	return reduction.cases;
}

/* The target's filter is in force before the program is executed. */
static void permit_start(struct filter *filter)
{
	const struct filter_case *first = filter->cases[CALL_execve];

	if (action_permits(first ? first->verdict.action : filter->otherwise.action))
		return;
	filter->cases[CALL_execve] = NULL;
	if (!action_permits(filter->otherwise.action)) {
		filter->cases[CALL_execve] = NEW(filter->workspace, struct filter_case);
		filter->cases[CALL_execve]->verdict = allowed;
	}
	filter_lose(filter, "execve is allowed, since the program is started under the filter");
}

void filter_build(struct filter *filter)
{
	struct verdict unlisted = image_verdict(filter->image, 0, REASON_RULE);

	filter->otherwise = as_filtered(filter, unlisted);
	if (!same_action(filter->otherwise, unlisted))
		filter_lose(filter, "default: no result can be faked, so unlisted calls are allowed");
	for (unsigned call = 1; call < CALL_COUNT; call++)
		if (call_number(call) >= 0)
			filter->cases[call] = reduce_call(filter, call);
	permit_start(filter);
	if (image_hook_count(filter->image))
		filter_lose(filter, "hooks on functions");
	if (filter->image->settings.guards[GUARD_STACK])
		filter_lose(filter, "guard stack");
}
