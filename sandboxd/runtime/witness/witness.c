#include "sandboxd/runtime/witness/witness.h"

#include "sandboxd/monitor/monitor.h"
#include "sandboxd/runtime/callers/callers.h"
#include "sandboxd/runtime/channel/testimony.h"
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
	live->call = call;
	live->witness = (struct witness){.program = sandbox.program,
	                                 .in_loader = objects_in_loader(call->site),
	                                 .user = effective_user,
	                                 .called = called,
	                                 .regex = matches};
	FOR_EACH_ADDON (addon, judge)
		if (!addon->judge(&live->witness, call, request, refusal))
			return false;
	return true;
}

static enum answer noting_called(struct witness *witness, enum relation relation, uint32_t place)
{
	enum answer answer = called(witness, relation, place);

	testimony_note(relation, place, (struct turn){.ordinal = answer});
	return answer;
}

static struct turn noting_turn(struct witness *witness, uint32_t counter)
{
	struct turn turn = ((struct live_witness *)witness)->asked.turn(witness, counter);

	testimony_note(QUESTION_TURN, counter, turn);
	return turn;
}

static bool noting_has_met(struct witness *witness, uint32_t handler)
{
	bool has_met = ((struct live_witness *)witness)->asked.has_met(witness, handler);

	testimony_note(QUESTION_HAS_MET, handler, (struct turn){.ordinal = has_met});
	return has_met;
}

static struct verdict judge_and_note(struct testimony *said, struct live_witness *live, const struct request *request)
{
	live->asked = live->witness;
	live->witness.called = noting_called;
	live->witness.turn = live->asked.turn ? noting_turn : NULL;
	live->witness.has_met = live->asked.has_met ? noting_has_met : NULL;
	said->count = 0;
	said->in_loader = live->witness.in_loader;
	said->argv = request->argv;
	said->verdict = policy_judge(sandbox.policy, request, &live->witness);
	return said->verdict;
}

struct verdict witness_judge(const struct call *call, const struct request *request)
{
	struct live_witness live;
	struct verdict refusal;

	if (!witness_of(call, request, &live, &refusal))
		return refusal;

	struct testimony *said = UNLIKELY(sandbox.settings->is_supervised) ? testimony() : NULL;

	struct verdict verdict =
	        said ? judge_and_note(said, &live, request) : policy_judge(sandbox.policy, request, &live.witness);

	if (!action_permits(verdict.action))
		thread_self()->last_refused = thread_self()->slow_calls;
	return verdict;
}
