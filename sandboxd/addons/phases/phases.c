/*
 * The condition `until`: watches for its triggers, tells the evaluator which have fired, and narrows the floor before
 * the call that fires one returns. A child starts with what has fired in its parent by then, and an exec keeps it.
 */
#include "sandboxd/addons/phases/phases.h"
#include "policy/core/request/resolve.h"
#include "policy/describe/triggers.h"
#include "sandboxd/addons/phases/ready.h"
#include "sandboxd/records/record.h"
#include "sandboxd/runtime/channel/narrow.h"
#include "sandboxd/runtime/descriptors/temporary.h"
#include "sandboxd/runtime/entry/dispatch.h"
#include "sandboxd/runtime/memory/lock.h"
#include "sandboxd/runtime/output/message.h"
#include "sandboxd/runtime/threads/addon.h"
#include "sandboxd/runtime/witness/witness.h"

#include <errno.h>
#include <linux/sched.h>
#include <string.h>

#define ARGV_WORDS 32

/* Sets of triggers. */
struct progress {
	uint32_t fired;    /* atomic: for the monitor */
	uint32_t narrowed; /* atomic: those of them that the floor has followed */
};

/* One for each process. */
struct phase {
	struct progress progress;
	uint32_t users;
	struct lock lock; /* held while the floor is narrowed */
};

struct state {
	struct phase *phase;
	uint32_t firing;           /* what the present call fires, which a child or a new program must know first */
	uint32_t narrowed_at_fork; /* the child's filters and token may be older than its copy of memory */
};

static FROZEN uint8_t triggers_on[CALL_COUNT], needs_of[CALL_COUNT], ready;

static struct state *state_of(struct thread *thread)
{
	return ADDON_STATE(thread, phases, struct state);
}

static struct progress progress_now(void)
{
	struct progress *progress = &state_of(thread_self())->phase->progress;

	return (struct progress){__atomic_load_n(&progress->fired, __ATOMIC_ACQUIRE),
	                         __atomic_load_n(&progress->narrowed, __ATOMIC_ACQUIRE)};
}

static struct phase *create(struct progress progress)
{
	struct phase *phase = memory_take(sizeof *phase);

	if (phase)
		*phase = (struct phase){.progress = progress, .users = 1};
	return phase;
}

static void begin(struct progress progress)
{
	struct state *state = state_of(thread_self());

	if (!state->phase && !(state->phase = create(progress)))
		sandbox_fail("cannot follow the rules with until", -ENOMEM);
}

static void start(const struct start_stack *stack UNUSED)
{
	begin((struct progress){0});
	ready = sandbox.settings->has_notify_socket ? triggers_named(sandbox.policy, "ready") : 0;
	for (unsigned call = 1; call < CALL_COUNT; call++) {
		unsigned needs = 0;

		triggers_on[call] =
		        triggers_on_call(sandbox.policy, call, &needs) | (ready_may_be_sent_by(call) ? ready : 0);
		needs_of[call] = needs | policy_plan(sandbox.policy, call)->needs;
	}
}

static void add_filter(unsigned fired)
{
	const struct settings *settings = sandbox.settings;
	const struct sock_fprog filter = {(unsigned short)settings->narrowings[fired].length,
	                                  settings->filter.filter + settings->narrowings[fired].start};
	long result = filter.len ? RAW(seccomp, SECCOMP_SET_MODE_FILTER, NARROWING_FLAGS, &filter) : 0;

	if (!result)
		return;
	report_message("cannot narrow the floor for `until` (%s), so the process ends",
	               result > 0 ? "a thread has a seccomp filter of its own"
	                          : "the kernel refuses another seccomp filter");
	sandbox_kill();
}

/* No thread that has made a trigger's call goes on until the floor has followed. */
static void fire(unsigned triggers)
{
	struct phase *phase = state_of(thread_self())->phase;
	unsigned fired = __atomic_or_fetch(&phase->progress.fired, triggers, __ATOMIC_ACQ_REL);

	if (!(fired & ~progress_now().narrowed))
		return;
	/* The thread that has the lock waits for every other to let go of the descriptor table. */
	temporaries_end();
	__atomic_store_n(&thread_self()->uses_descriptor, false, __ATOMIC_RELEASE);
	lock_take(&phase->lock);
	fired = progress_now().fired;
	if (fired & ~progress_now().narrowed) {
		narrow_for_triggers(fired);
		add_filter(fired);
		__atomic_store_n(&phase->progress.narrowed, fired, __ATOMIC_RELEASE);
	}
	lock_release(&phase->lock);
}

unsigned phases_fired(void)
{
	return progress_now().fired;
}

void phases_follow(unsigned triggers)
{
	fire(triggers % TRIGGER_SETS);
}

static void catch_up(void)
{
	fire(0);
}

static bool wants(enum call_id call)
{
	return triggers_on[call];
}

/* One policy must not keep another's rules from ending, by faking the call. */
static bool is_made(const struct call *call, const struct request *request, struct witness *witness)
{
	const struct plan *plan = policy_plan(sandbox.policy, call->id);
	struct verdict verdict = plan->settled ? plan->verdict : call->monitor->judge(call, request);

	bool is_permitted = action_permits(verdict.action) || monitor_spares(call->monitor, verdict);

	for (uint32_t layer = 0; !is_permitted && layer < sandbox.policy->layer_count; layer++)
		is_permitted =
		        action_permits(policy_judge(image_layer(sandbox.policy, layer), request, witness).action);
	return is_permitted;
}

/*
 * The call is read apart from the monitor's own reading. A program that changes it in between can only keep rights that
 * it already has, as it could by not making the call.
 */
__attribute__((noinline)) static unsigned triggers_fired_by(const struct call *call, unsigned open)
{
	_Alignas(16) char words[PATH_MAX];
	struct arena argv = {words, sizeof words, 0};
	unsigned needs = needs_of[call->id], firing = open & ready && ready_is_sent_by(call) ? ready : 0;
	struct live_witness live;
	struct verdict refusal;
	struct request request;

	if ((open == ready && !firing) ||
	    request_read(&request, call->monitor->task, call->id, call->arguments, needs) ||
	    (needs & NEED_PATHS && request.path_count && request_resolve(&request)) ||
	    !witness_of(call, &request, &live, &refusal))
		return 0;

	/* An exec hands its triggers on only if it is permitted. */
	bool executes = call_spelling(call->id)->operation == OP_execve;

	if (executes)
		(void)!request_read_argv(&request, &argv, ARGV_WORDS);
	firing |= triggers_matching(sandbox.policy, &request, &live.witness);
	return firing && (executes || is_made(call, &request, &live.witness)) ? firing : 0;
}

static struct outcome around(struct call *call)
{
	struct state *state = state_of(thread_self());
	unsigned open = triggers_on[call->id] & ~progress_now().narrowed;

	state->firing = open ? triggers_fired_by(call, open) : 0;

	struct outcome outcome = dispatch_after(ADDON_phases, call);

	if (state->firing && outcome.kind == OUTCOME_RETURN && call_spelling(call->id)->operation != OP_execve)
		fire(state->firing);
	state->firing = 0;
	return outcome;
}

static bool judge(struct witness *witness, const struct call *call UNUSED, const struct request *request UNUSED,
                  struct verdict *refusal UNUSED)
{
	witness->fired = progress_now().fired;
	return true;
}

static void annotate(struct record *record)
{
	record->fired = progress_now().fired;
}

static struct progress progress_to_inherit(void)
{
	struct progress progress = progress_now();

	progress.fired |= state_of(thread_self())->firing;
	return progress;
}

static bool before_fork(struct thread *child, uint64_t flags)
{
	struct state *parent = state_of(thread_self());

	parent->narrowed_at_fork = progress_now().narrowed;
	if (!child)
		return true;
	state_of(child)->firing = parent->firing;
	if (flags & CLONE_THREAD)
		__atomic_add_fetch(&parent->phase->users, 1, __ATOMIC_RELAXED);
	return (state_of(child)->phase = flags & CLONE_THREAD ? parent->phase : create(progress_now()));
}

static void forked(bool in_child, uint64_t flags)
{
	struct state *state = state_of(thread_self());
	unsigned firing = state->firing;

	if (!in_child)
		return;
	if (!(flags & CLONE_VM))
		*state->phase =
		        (struct phase){.progress = {state->phase->progress.fired, state->narrowed_at_fork}, .users = 1};
	state->firing = 0;
	fire(firing);
}

static size_t hand_on(void *state)
{
	*(struct progress *)state = progress_to_inherit();
	return sizeof(struct progress);
}

static void resume(const void *state, size_t size)
{
	struct progress progress = {0};

	memcpy(&progress, state, smaller(size, sizeof progress));
	begin((struct progress){progress.fired % TRIGGER_SETS, progress.narrowed});
}

static void release(struct thread *thread)
{
	struct phase *phase = state_of(thread)->phase;

	if (phase && __atomic_sub_fetch(&phase->users, 1, __ATOMIC_ACQ_REL) == 0)
		memory_give(phase, sizeof *phase);
}

const struct addon phases_addon = {
        .resume = resume,
        .start = start,
        .ready = catch_up,
        .wants = wants,
        .around = around,
        .judge = judge,
        .annotate = annotate,
        .fork = before_fork,
        .forked = forked,
        .exec = hand_on,
        .release = release,
};
