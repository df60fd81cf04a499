#include "sandboxd/runtime/judge.h"

#include "base/raw.h"
#include "sandboxd/runtime/callers/callers.h"
#include "sandboxd/runtime/faults.h"
#include "sandboxd/runtime/handlers/handlers.h"
#include "sandboxd/runtime/objects.h"
#include "sandboxd/runtime/regex.h"
#include "sandboxd/runtime/sandbox.h"

struct live_witness {
	struct witness witness;
	const struct call *call;
};

static uint32_t effective_user(struct witness *witness)
{
	(void)witness;
	return (uint32_t)RAW(geteuid);
}

static enum answer called(struct witness *witness, enum relation relation, uint32_t place)
{
	return callers_match(((struct live_witness *)witness)->call, relation, place);
}

static enum answer matches(struct witness *witness, uint32_t regex, const char *subject, size_t length)
{
	(void)witness;
	return regex_answer(regex, subject, length);
}

static bool has_met(struct witness *witness, uint32_t handler)
{
	return handlers_have_met(((struct live_witness *)witness)->call, handler);
}

static struct live_witness witness_of(const struct call *call)
{
	return (struct live_witness){
	        .witness = {.program = sandbox.program,
	                    .in_loader = objects_in_loader(call->site),
	                    .user = effective_user,
	                    .called = called,
	                    .regex = matches,
	                    .turn = faults_turn,
	                    .has_met = has_met},
	        .call = call,
	};
}

struct verdict judge(const struct call *call, const struct request *request)
{
	struct live_witness live = witness_of(call);
	struct verdict refusal;

	if (call->handled && !handlers_saw(call, request, &refusal))
		return refusal;
	return policy_judge(sandbox.policy, request, &live.witness);
}

struct verdict judge_hooks(const struct call *call, const struct hook_set *hooks, uint32_t *hook)
{
	struct live_witness live = witness_of(call);

	faults_forget_turns();
	return policy_judge_hooks(sandbox.policy, hooks, &live.witness, hook);
}
