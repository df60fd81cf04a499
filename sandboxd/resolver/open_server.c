/* Where a policy permits a name server itself, as <dns> and most blacklists do, the resolver only listens in. */
#include "sandboxd/resolver/resolver.h"

static uint32_t no_user(struct witness *witness UNUSED)
{
	return UINT32_MAX;
}

static enum answer unknown_caller(struct witness *witness UNUSED, enum relation relation UNUSED, uint32_t place UNUSED)
{
	return ANSWER_UNKNOWN;
}

static enum answer unknown_match(struct witness *witness UNUSED, uint32_t regex UNUSED, const char *subject UNUSED,
                                 size_t length UNUSED)
{
	return ANSWER_UNKNOWN;
}

/* The resolver cannot tell who asks, so the permit must be for all, and no earlier rule may refuse some. */
static bool holds_for_every_caller(const struct policy_image *policy, uint32_t permit)
{
	struct clause_walk walk = clause_walk_start(policy, OP_connect, false);

	for (const struct clause *clause; (clause = clause_walk_next(policy, &walk));) {
		const struct rule *rule = image_rule(policy, clause->rule);

		if (clause->rule == permit)
			return !rule->conditions;
		if (rule->conditions && !action_permits(rule->action))
			return false;
	}
	return true;
}

static bool layer_permits(const struct policy_image *policy, const struct name_server *server, bool audits)
{
	struct witness witness = {.program = "", .user = no_user, .called = unknown_caller, .regex = unknown_match};
	struct address address = name_server_address(server);
	const uint64_t arguments[CALL_ARGUMENTS] = {INT32_MAX, (uintptr_t)&address.bytes, address.length};
	struct request request;

	/* Then a call reaches the resolver only if a rule has permitted it for the server. */
	if (!policy->uses_resolver && !audits)
		return true;
	if (request_read(&request, &plain_task, CALL_connect, arguments, NEED_ADDRESS))
		return false;

	struct verdict verdict = policy_judge(policy, &request, &witness);

	return action_permits(verdict.action) &&
	       (!policy->uses_resolver || holds_for_every_caller(policy, verdict.rule));
}

bool permits_server(struct resolver *resolver, const struct name_server *server)
{
	unsigned closed = 0;

	FOR_EACH_LAYER (layer, resolver->policy)
		closed |= !layer_permits(layer.policy, server, resolver->audits) << layer.index;
	resolver->closed_layers |= closed;
	return !closed;
}
