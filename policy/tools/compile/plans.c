/* Works out, for each call, what its number alone says: the verdict, or what must be copied to reach one. */
#include "policy/core/tables/rows.h"
#include "policy/tools/compile/compiler.h"

#include <errno.h>

struct outcomes {
	struct plan plan;
	bool any;
	struct verdict first_handler; /* if the first clause is a handler's, and asks nothing */
};

static void note(struct outcomes *outcomes, struct verdict verdict)
{
	const struct verdict *old = &outcomes->plan.verdict;
	/* A denial and a log line name their rule, so there it has to be the same rule too. */
	bool names_rule = verdict.action == ACTION_DENY || verdict.action == ACTION_LOG;

	if (outcomes->any && (old->action != verdict.action || old->result != verdict.result ||
	                      (names_rule && old->rule != verdict.rule)))
		outcomes->plan.settled = false;
	outcomes->plan.verdict = verdict;
	outcomes->any = true;
}

static void plan_operation(const struct policy_image *image, enum call_id call, enum operation_id operation,
                           struct outcomes *outcomes)
{
	unsigned access = operation_access(operation), socket = socket_access(operation);
	struct clause_walk walk = clause_walk_start(image, operation, access | socket);
	bool group_permits = false; /* all that is left, which leaves only the escapes to refuse */

	for (const struct clause *clause; (clause = clause_walk_next(image, &walk));) {
		const struct rule *rule = image_rule(image, clause->rule);

		if (clause->operation == OP_ANY_PATH)
			walk.any_path = clause->next_unlike;
		if ((clause->call && clause->call != call) ||
		    (clause->by_access && !clause_governs(image, clause, operation, access | socket)))
			continue;
		if (clause->by_access && socket) {
			if (!action_refuses_socket(rule->action))
				continue;
			outcomes->plan.needs |= NEED_ADDRESS;
		}
		outcomes->plan.needs |= clause->needs;
		outcomes->plan.has_handler |= rule->action == ACTION_HANDLER;
		if (rule->action == ACTION_HANDLER && !outcomes->any && !clause->key && !clause->tests &&
		    !clause->by_access && !image_test(image, rule->conditions)->next)
			outcomes->first_handler = image_verdict(image, clause->rule, REASON_RULE);
		if (!group_permits || rule->origin == ORIGIN_ESCAPES)
			note(outcomes, image_verdict(image, clause->rule, REASON_RULE));
		if (clause->by_access && !outcomes->plan.settled)
			walk.any_path = 0; /* the others of its kind have nothing to add */
		if (clause->key || clause->tests || clause->by_access || rule->conditions)
			continue;
		if (!clause->by_group || !action_permits(rule->action) || !image->settings.implies_escapes)
			return;
		group_permits = true;
	}
	if (group_permits)
		return;

	struct verdict unlisted = image_verdict(image, 0, REASON_RULE);
	note(outcomes, unlisted);
	if (!action_permits(unlisted.action) && (access & ~ACCESS_WRITE || operation == OP_mkdir)) {
		outcomes->plan.settled = false; /* it may be a harmless probe */
		outcomes->plan.needs |= NEED_PATHS;
	}
}

static struct plan plan_call(const struct policy_image *image, enum call_id call)
{
	const uint16_t *operations = call_operations(call);
	struct outcomes outcomes = {.plan.settled = true};
	struct plan *plan = &outcomes.plan;

	for (size_t i = 0; operations[i]; i++)
		plan_operation(image, call, operations[i], &outcomes);
	if ((operations[0] == OP_link || operations[0] == OP_rename) && image->sections[SECTION_GUARDED].count &&
	    (!plan->settled || action_permits(plan->verdict.action))) {
		plan->settled = false;
		plan->needs |= NEED_PATHS;
	}
	/* What a handler is shown must be checked to be what the call reaches. */
	if (plan->has_handler)
		*plan = (struct plan){.has_handler = true,
		                      .starts_with_handler = outcomes.first_handler.action && !operations[1],
		                      .needs = NEED_ALL,
		                      .verdict = outcomes.first_handler};
	if (!plan->settled || plan->needs)
		plan->needs |= NEED_STRUCTS;
	return *plan;
}

void plan_calls(struct policy_image *image)
{
	image->plans[CALL_UNKNOWN] =
	        (struct plan){.settled = true, .verdict = {ACTION_ERRNO, REASON_UNKNOWN_CALL, 0, -ENOSYS}};
	for (unsigned call = 1; call < CALL_COUNT; call++) {
		image->plans[call] = plan_call(image, call);
		image->judges_paths |= image->plans[call].needs & NEED_PATHS && call_rows[call].path_count;
	}

	/* Some requests change a file, and need the verdict on opening it for writing. */
	struct plan *ioctl = &image->plans[CALL_ioctl];

	if (image->plans[CALL_openat].needs & NEED_PATHS &&
	    (!ioctl->settled || action_permits(ioctl->verdict.action))) {
		ioctl->settled = false;
		ioctl->needs |= NEED_PATHS | NEED_STRUCTS;
	}
}
