/*
 * Reduces a policy to what a container runtime or systemd can be told: for each call, verdicts on the bits of its
 * arguments. A permit that tests anything else is widened, and such a refusal is dropped.
 */
#include "policy/core/eval/handlers.h"
#include "policy/core/request/kernel_flags.h"
#include "policy/tools/authoring/convert/convert.h"

#include <sched.h>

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

void filter_lose_at(struct filter *filter, uint32_t number, const char *loss)
{
	const struct rule *rule = image_rule(filter->image, number);
	char buffer[PATH_MAX + 128];
	struct text text = TEXT_OVER(buffer);
	const char *file = image_string(filter->image, rule->file);

	if (!number)
		return;
	if (rule->origin == ORIGIN_BASE || rule->origin == ORIGIN_EXEC_GUARD) {
		text_string(&text,
		            rule->origin == ORIGIN_BASE ? "the base: its calls are allowed more widely" : "guard exec");
	} else {
		text_escaped(&text, file, strlen(file));
		text_format(&text, ":%u: %s", rule->line, loss);
	}
	filter_lose(filter, buffer);
}

void filter_lose_rule(struct filter *filter, uint32_t number)
{
	enum action action = image_rule(filter->image, number)->action;

	filter_lose_at(filter, number,
	               action == ACTION_HANDLER  ? "its handler is not run"
	               : action == ACTION_RETURN ? "no result can be faked, so the call is allowed"
	               : action == ACTION_LOG && action_permits(filter->otherwise.action) ? "not recorded"
	               : action_permits(action) ? "allowed without its conditions"
	                                        : "not refused");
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

		for (unsigned i = 0; i < CALL_ARGUMENTS; i++) {
			product.items[product.count].masks[i] = a->masks[i] | b->masks[i];
			product.items[product.count].values[i] = a->values[i] | b->values[i];
		}
		product.count += overlaps(a, b);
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

/* A filter can make a call return 0, as it does an errno, and no other result. */
static struct verdict as_filtered(const struct filter *filter, struct verdict verdict)
{
	bool is_faked = verdict.action == ACTION_RETURN && (verdict.result || !filter->has_arguments);

	return is_faked || verdict.action == ACTION_HANDLER ? allowed : verdict;
}

/* What has been decided of one call so far. */
struct reduction {
	enum call_id call;
	bool has_several; /* operations, of which the arguments choose */
	struct case_list cases;
	bool has_permitted, has_widened;             /* a widened permit takes calls from the refusals that follow it */
	uint32_t dropped[CASE_LIMIT], dropped_count; /* refusals that are lost if anything is permitted */
};

/* The last places in the list are kept for a widened permit, and for permit_start(). */
static bool has_room(const struct reduction *reduction, unsigned count)
{
	return reduction->cases.count + count < COMPARISON_LIMIT - CASE_LIMIT;
}

static void add_case(struct reduction *reduction, struct conjunction when, struct verdict verdict)
{
	struct case_list *cases = &reduction->cases;

	for (unsigned i = 0; i < cases->count; i++)
		if (contains(&cases->items[i].when, &when))
			return;
	cases->items[cases->count++] = (struct filter_case){.when = when, .verdict = verdict};
	reduction->has_permitted |= action_permits(verdict.action);
}

static void drop_refusal(struct filter *filter, struct reduction *reduction, uint32_t rule)
{
	if (action_permits(filter->otherwise.action) || reduction->dropped_count == CASE_LIMIT)
		filter_lose_rule(filter, rule);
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
	if (!has_room(reduction, when.count))
		widen(&when);
	if (action_permits(verdict.action)) {
		bool is_unrecorded = verdict.action == ACTION_LOG && filter->otherwise.action != ACTION_LOG;

		if (!same_action(verdict, written) || (fallback_permits ? is_unrecorded : when.is_wider))
			filter_lose_rule(filter, clause->rule);
		for (; reduction->dropped_count; reduction->dropped_count--)
			filter_lose_rule(filter, reduction->dropped[reduction->dropped_count - 1]);
		reduction->has_widened |= when.is_wider;
		verdict = fallback_permits ? filter->otherwise : verdict;
	} else {
		if (when.is_wider || reduction->has_several)
			when.count = 0;
		if (when.is_wider || reduction->has_several || reduction->has_widened)
			drop_refusal(filter, reduction, clause->rule);
	}
	verdict.rule = clause->rule;
	for (unsigned i = 0; i < when.count; i++)
		add_case(reduction, when.items[i], verdict);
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
	if (access & ACCESS_LOOKUP && !action_permits(filter->otherwise.action) && !reduction->has_permitted) {
		add_case(reduction, (struct conjunction){0}, allowed);
		filter_lose(filter, operation == OP_open ? "probes: every file may be opened, for writing too"
		                                         : "probes: every path may be looked up");
	}
}

/* A send names its destination, and a listen takes its port, where a filter does not see it. */
static void lose_implied(struct filter *filter, enum call_id call, enum operation_id operation)
{
	const struct plan *plan = policy_plan(filter->image, operation_info(operation)->classic);
	bool permits = filter->cases[call]
	                       ? !is_always(&filter->cases[call]->when) && action_permits(filter->otherwise.action)
	                       : action_permits(filter->otherwise.action);

	for (const struct filter_case *one = filter->cases[call]; one; one = one->next)
		permits |= action_permits(one->verdict.action);
	if (permits && !(plan->settled && action_permits(plan->verdict.action)))
		filter_lose(filter, operation == OP_connect
		                            ? "a send may name any destination, whatever holds for connect"
		                            : "listen may bind a socket, whatever holds for bind");
}

static bool lets_through(const struct filter *filter, enum call_id call, uint64_t first, uint64_t second)
{
	for (const struct filter_case *one = filter->cases[call]; one; one = one->next)
		if ((first & one->when.masks[0]) == one->when.values[0] &&
		    (second & one->when.masks[1]) == one->when.values[1])
			return action_permits(one->verdict.action);
	return action_permits(filter->otherwise.action);
}

/* The monitor knows that these arguments do what the refused ones would. The exported filter compares only the bits. */
static void lose_equivalents(struct filter *filter)
{
	if (!lets_through(filter, CALL_socket, AF_PACKET, SOCK_PACKET) &&
	    lets_through(filter, CALL_socket, AF_INET, SOCK_PACKET))
		filter_lose(filter,
		            "socket(AF_INET, SOCK_PACKET) makes a packet socket; refuse it by a rule of its own");
	if (!lets_through(filter, CALL_unshare, CLONE_NEWNS, 0) &&
	    lets_through(filter, CALL_unshare, UNSHARE_EMPTY_MNTNS, 0))
		filter_lose(filter, "unshare(0x100000) makes an empty mount namespace; refuse it by a rule of its own");
}

static void reduce_call(struct filter *filter, enum call_id call)
{
	const struct plan *plan = policy_plan(filter->image, call);
	const uint16_t *operations = call_operations(call);
	struct reduction reduction = {.call = call, .has_several = call_alternative(call)};

	if (plan->settled && same_action(as_filtered(filter, plan->verdict), plan->verdict))
		add_case(&reduction, (struct conjunction){0}, plan->verdict);
	else
		for (size_t i = 0; operations[i] && operations[i] != call_implied(call); i++)
			reduce_operation(filter, &reduction, operations[i]);
	permit_start(filter, call, &reduction.cases);
	filter_set_cases(filter, call, &reduction.cases);
	if (call_implied(call))
		lose_implied(filter, call, call_implied(call));
}

void filter_build(struct filter *filter)
{
	struct verdict unlisted = image_verdict(filter->image, 0, REASON_RULE);

	filter->otherwise = as_filtered(filter, unlisted);
	if (!same_action(filter->otherwise, unlisted))
		filter_lose(filter, "default: no result can be faked, so unlisted calls are allowed");
	for (unsigned call = 1; call < CALL_COUNT; call++)
		if (call_number(call) >= 0)
			reduce_call(filter, call);
	lose_equivalents(filter);
	if (image_hook_count(filter->image))
		filter_lose(filter, "hooks on functions");
	if (filter->image->uses_resolver)
		filter_lose(filter, "host(): any name may be looked up, and any address reached");
	if (filter->image->settings.environment)
		filter_lose(filter, "environment: no variable is removed or set");
	if (filter->image->settings.private_folders)
		filter_lose(filter, "private: HOME and TMPDIR are not replaced");
	if (filter->image->settings.guards[GUARD_STACK])
		filter_lose(filter, "guard stack");
	if (filter->image->settings.floor == FLOOR_FULL || filter->image->settings.floor == FLOOR_STRICT)
		filter_lose(filter, "floor: there is only a seccomp filter, with no Landlock and no supervisor");
}
