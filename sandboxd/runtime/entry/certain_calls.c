#include "sandboxd/runtime/entry/certain_calls.h"

#include "policy/core/eval/match.h"
#include "sandboxd/runtime/memory/sandbox.h"

#define EVERY_FIELD UINT16_MAX

/* A test on a field that the act hides gives ANSWER_UNKNOWN. */
static enum answer matches(const struct policy_image *policy, const struct clause *clause, const struct act *act)
{
	struct question question = {.image = policy, .act = act};

	return clause->key || clause->needs & ~NEED_STRUCTS ? ANSWER_UNKNOWN : match_all(&question, clause->tests);
}

/* For an operation that reaches no file. No clause but an `allow` may match before one that is sure to. */
static bool is_certain_in(const struct policy_image *policy, enum call_id call, const struct act *act)
{
	struct clause_walk walk = clause_walk_start(policy, act->operation, false);
	bool group_allows = false; /* which leaves only the escapes to refuse */

	if (policy_plan(policy, call)->has_handler)
		return false;
	for (const struct clause *clause; (clause = clause_walk_next(policy, &walk));) {
		const struct rule *rule = image_rule(policy, clause->rule);
		bool is_skipped =
		        (clause->call && clause->call != call) || (group_allows && rule->origin != ORIGIN_ESCAPES);
		enum answer answer = is_skipped ? ANSWER_NO : matches(policy, clause, act);

		if (answer != ANSWER_NO && rule->action != ACTION_ALLOW)
			return false;
		if (answer != ANSWER_YES || rule->conditions)
			continue;
		if (!clause->by_group || !policy->settings.implies_escapes)
			return true;
		group_allows = true;
	}
	return group_allows || image_rule(policy, 0)->action == ACTION_ALLOW;
}

static bool is_certain(enum call_id call, const struct act *act)
{
	FOR_EACH_LAYER (layer, sandbox.policy)
		if (!is_certain_in(layer.policy, call, act))
			return false;
	return true;
}

bool command_is_certain(enum call_id call, uint32_t command)
{
	struct act act;

	act_fill(&act, call, (const uint64_t[CALL_ARGUMENTS]){0, command});
	act.hidden = EVERY_FIELD ^ 1U << spelling_arguments(call_spelling(call))[1].field;
	return is_certain(call, &act);
}

bool empty_path_is_certain(enum call_id call)
{
	return is_certain(call, &(struct act){.operation = OP_fstat, .hidden = EVERY_FIELD});
}
