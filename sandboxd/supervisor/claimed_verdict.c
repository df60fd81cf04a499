/*
 * The evaluator gives most verdicts. A few come from what only the runtime sees, and such a claim is accepted if the
 * policy could have led to it for this call.
 */
#include "sandboxd/supervisor/claimed_verdict.h"

#include "policy/core/eval/handlers.h"
#include "policy/core/request/resolve.h"
#include "policy/core/tables/rows.h"

#include <string.h>
#include <sys/mman.h>

static bool is_claimed(const struct record_claim *claim, struct verdict verdict)
{
	return claim->action == verdict.action && claim->reason == verdict.reason && claim->rule == verdict.rule &&
	       claim->result == verdict.result;
}

static bool executes(const struct call *call)
{
	return call_spelling(call->id)->operation == OP_execve;
}

/* The claim only chooses among the policy's hooks. */
static bool judge_hooked(struct hearing *hearing, const char *hooked)
{
	const struct policy_image *policy = supervisor.policy;

	for (uint32_t number = 0; number < image_hook_count(policy); number++) {
		const struct image_hook *hook = image_hook(policy, number);
		bool is_cycle_counter = hook->place == HOOK_CYCLE_COUNTER;
		const char *name = is_cycle_counter ? "rdtsc" : policy_place(policy, hook->place).symbol;
		struct hook_set hooks = {0};

		if (hook->rule != hearing->claim.rule || !name || strcmp(name, hooked) != 0)
			continue;
		hook_set_add(&hooks, number);
		hearing->call.hooked = name;
		hearing->call.is_cycle_counter = is_cycle_counter;
		hearing->verdict = policy_judge_hooks(policy, &hooks, &hearing->caller->witness, &number);
		return hearing->call.id == CALL_UNKNOWN;
	}
	return false;
}

/* The request that is judged is the one that is printed, so a path that changes meanwhile cannot part the two. */
static bool judge_call(struct hearing *hearing)
{
	const struct call *call = &hearing->call;
	const struct plan *plan = policy_plan(supervisor.policy, call->id);
	struct request *request = &hearing->workspace->judged;
	struct arena argv = {hearing->workspace->argv, sizeof hearing->workspace->argv, 0};

	if (call_from_number((uint64_t)call->number) != call->id)
		return false;
	hearing->verdict = plan->verdict;
	if (plan->settled)
		return true;

	bool reads_address = call_rows[call->id].has_address && plan->needs & NEED_PATHS;

	if (request_read(request, &hearing->caller->task, call->id, call->arguments,
	                 plan->needs | (reads_address ? NEED_ADDRESS : 0)))
		return false;
	if (executes(call) && plan->needs & NEED_ARGV && request_read_argv(request, &argv, RECORD_ARGV_COUNT))
		return false;
	if (plan->needs & NEED_PATHS && request->path_count && request_resolve(request))
		return false;
	hearing->caller->witness.is_redirected = name_server_of(request);
	hearing->verdict = policy_judge(supervisor.policy, request, &hearing->caller->witness);
	if (supervisor.given.hosts)
		host_table_describe(supervisor.given.hosts, request);
	/* This copy is not in the caller's memory, so the record takes its own from the packet, which cannot change. */
	request->argv = NULL;
	hearing->judged = request;
	return true;
}

/* The claim only chooses among the names that the resolver has refused. */
static bool hear_refused_lookup(struct hearing *hearing)
{
	struct request *request = &hearing->workspace->judged;

	hearing->verdict = LOOKUP_VERDICT;
	hearing->judged = request;
	return supervisor.given.hosts && hearing->call.id == CALL_connect &&
	       hearing->call.number == call_number(CALL_connect) &&
	       host_table_read_lookup(supervisor.given.hosts, request, &hearing->caller->task, hearing->call.arguments);
}

/* The guard looks at mappings and at a program's headers, which the request does not show. */
static bool exec_guard_could_refuse(const struct hearing *hearing)
{
	const struct call *call = &hearing->call;
	bool maps = call->id == CALL_mmap || call->id == CALL_mprotect || call->id == CALL_pkey_mprotect;

	return supervisor.given.settings->guard_exec && action_permits(hearing->verdict.action) &&
	       (executes(call) || (maps && call->arguments[2] & (PROT_EXEC | PROT_WRITE)));
}

/* Whether the rule tests an exec's arguments, of which the record lacks the end. */
static bool could_match_cut_argv(const struct hearing *hearing)
{
	const struct policy_image *policy = supervisor.policy;

	if (!executes(&hearing->call) || !hearing->claim.is_argv_cut)
		return false;
	FOR_EACH_LAYER (layer, policy) {
		struct clause_walk walk = clause_walk_start(layer.policy, OP_execve, false);

		for (const struct clause *clause; (clause = clause_walk_next(layer.policy, &walk));)
			if (layer.policy->first_rule + clause->rule == hearing->claim.rule && clause->needs & NEED_ARGV)
				return true;
	}
	return false;
}

/* Whether a handler could have been shown the call before its path changed. The rule is the handler's, or permits. */
static bool could_have_moved(const struct hearing *hearing)
{
	const struct policy_image *policy = supervisor.policy;
	const struct record_claim *claim = &hearing->claim;

	return policy_plan(policy, hearing->call.id)->has_handler &&
	       image_rule(policy, claim->rule)->action >= ACTION_HANDLER &&
	       (claim->result == -EAGAIN || (claim->result == -EACCES && executes(&hearing->call)));
}

static bool accept_runtime_verdict(struct hearing *hearing)
{
	const struct policy_image *policy = supervisor.policy;
	const struct record_claim *claim = &hearing->claim;
	const struct {
		bool is_possible;
		struct verdict verdict;
	} others[] = {
	        /* A handler has called detox_deny(). */
	        {hearing->verdict.action == ACTION_HANDLER, {ACTION_DENY, REASON_RULE, hearing->verdict.rule, 0}},
	        {exec_guard_could_refuse(hearing), policy_exec_guard_verdict(policy)},
	        {could_match_cut_argv(hearing), image_verdict(policy, claim->rule, REASON_RULE)},
	        {could_have_moved(hearing), {ACTION_ERRNO, REASON_MOVED, claim->rule, claim->result}},
	};

	for (size_t i = 0; i < COUNT(others); i++) {
		if (others[i].is_possible && is_claimed(claim, others[i].verdict)) {
			hearing->verdict = others[i].verdict;
			return true;
		}
	}
	return false;
}

bool hear_claim(struct hearing *hearing)
{
	struct caller *caller = hearing->caller;
	const char *hooked = packet_string(&caller->request, PART_REPORT, REPORT_HOOKED);

	hearing->call = (struct call){.id = caller_header(caller)->call, .number = hearing->claim.number};
	memcpy(hearing->call.arguments, caller_header(caller)->arguments, sizeof hearing->call.arguments);
	hearing->judged = NULL;
	caller->lacks_answer = false;
	if (is_claimed(&hearing->claim, LOOKUP_VERDICT))
		return hear_refused_lookup(hearing);
	if (hearing->claim.rule >= supervisor.policy->sections[SECTION_RULES].count ||
	    !(hooked ? judge_hooked(hearing, hooked) : judge_call(hearing)))
		return false;

	/* A permitted call by which a process leaves is recorded, to carry its counts. */
	if (hearing->claim.action == ACTION_ALLOW) {
		bool is_permitted = action_permits(hearing->verdict.action);

		hearing->verdict = (struct verdict){.action = ACTION_ALLOW};
		return is_permitted && (hearing->call.id == CALL_exit_group || executes(&hearing->call));
	}
	if (!accept_runtime_verdict(hearing) && caller->lacks_answer)
		return false;

	enum action action = hearing->verdict.action;

	return action == ACTION_DENY || action == ACTION_LOG ||
	       (action != ACTION_ALLOW &&
	        (supervisor.given.settings->log != LOG_TO_NOWHERE || supervisor.policy->settings.reports_refusals));
}
