#include "sandboxd/runtime/witness/witness.h"

#include "sandboxd/monitor/monitor.h"
#include "sandboxd/runtime/callers/callers.h"
#include "sandboxd/runtime/code/objects.h"
#include "sandboxd/runtime/threads/addon.h"
#include "sandboxd/runtime/witness/regex.h"

static uint32_t effective_user(struct witness *witness)
{
	const struct task *task = ((struct live_witness *)witness)->call->monitor->task;

	return task->user(task);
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

bool witness_of(const struct call *call, const struct request *request, struct live_witness *live,
                struct verdict *refusal)
{
	*live = (struct live_witness){
	        .witness = {.program = sandbox.program,
	                    .in_loader = objects_in_loader(call->site),
	                    .user = effective_user,
	                    .called = called,
	                    .regex = matches},
	        .call = call,
	};
	FOR_EACH_ADDON (addon, judge)
		if (!addon->judge(&live->witness, call, request, refusal))
			return false;
	return true;
}

struct verdict witness_judge(const struct call *call, const struct request *request)
{
	struct live_witness live;
	struct verdict refusal;

	return witness_of(call, request, &live, &refusal) ? policy_judge(sandbox.policy, request, &live.witness)
	                                                  : refusal;
}
