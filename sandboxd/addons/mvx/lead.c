#include "sandboxd/addons/mvx/lead.h"

#include "base/raw.h"
#include "sandboxd/addons/mvx/children.h"
#include "sandboxd/addons/mvx/clocks.h"
#include "sandboxd/addons/mvx/difference.h"
#include "sandboxd/addons/mvx/files.h"
#include "sandboxd/addons/mvx/ring.h"
#include "sandboxd/addons/mvx/signals.h"
#include "sandboxd/addons/mvx/succession.h"
#include "sandboxd/addons/mvx/user_data.h"
#include "sandboxd/addons/phases/phases.h"
#include "sandboxd/runtime/descriptors/forward.h"
#include "sandboxd/runtime/entry/dispatch.h"
#include "sandboxd/runtime/threads/outcome.h"

#include <errno.h>
#include <unistd.h>

/* Each return that follows a system call is mispredicted, so the way to one leaves few frames. */
#define INLINE __attribute__((always_inline)) static inline

static void put_piece(struct walker *walker, unsigned argument, uintptr_t address, size_t length)
{
	ring_put_piece(walker->context, argument, address, length);
}

static void end_pieces(struct member *member)
{
	ring_put(member, &(struct piece){NO_MORE_PIECES, 0}, sizeof(struct piece));
}

/* The monitor may point the arguments at its copies, so it gets a copy of the call. */
INLINE struct outcome make(const struct member *member, const struct call *call)
{
	struct call made = *call;

	if (heir_pid.real)
		ids_make_real(member, &made);

	struct outcome outcome =
	        dispatch_would_forward(&made) ? outcome_of_making(call_forward(&made)) : dispatch_after_mvx(&made);

	if (heir_pid.real)
		outcome.value = id_to_show(member, call->id, outcome.value);
	return outcome;
}

static long value_of(struct outcome outcome)
{
	return outcome.kind == OUTCOME_RETURN ? outcome.value : -EINTR;
}

struct outcome lead_alone(const struct member *member, struct call *call)
{
	struct outcome outcome = make(member, call);

	user_data_translate(call, value_of(outcome));
	return outcome;
}

/* A program that is about to abort writes to stderr, and one that has faulted runs its handler for that. */
static bool may_be_last_words(struct member *member, const struct call *call)
{
	if (member->ring->is_dying && is_wait(call->id) && !is_sleep(call->id))
		succession_note_dying(member, false);
	return member->ring->is_dying ||
	       ((call->id == CALL_write || call->id == CALL_writev) && (int)call->arguments[0] == STDERR_FILENO);
}

static void record_entry(struct member *member, const struct call *call, struct walker *walker)
{
	struct entry entry = {.kind = EVENT_ENTRY, .call = call->id};

	if (!may_be_last_words(member, call))
		__atomic_store_n(&member->ring->last_ordinary, member->position + 1, __ATOMIC_RELAXED);
	compared_arguments(call->id, call->arguments, entry.arguments);
	user_data_of(call, &entry.arguments[USER_DATA_ARGUMENT]);
	entry.ticket = __atomic_fetch_add(&board->tickets, 1, __ATOMIC_SEQ_CST);
	ring_put(member, &entry, sizeof entry);
	buffers_input(walker, in_lockstep());
	end_pieces(member);
	ring_publish(member);
	if (in_lockstep())
		ring_await_followers(member);
}

static struct result result_of(enum event_kind kind, unsigned call, struct outcome outcome, uint32_t detail)
{
	return (struct result){.kind = kind,
	                       .restarts = outcome.kind != OUTCOME_RETURN,
	                       .signal_follows = signal_is_due(),
	                       .fired = settings_use(sandbox.settings, ADDON_phases) ? phases_fired() : 0,
	                       .call = call,
	                       .tickets = SHARED_LOAD(board->tickets),
	                       .value = outcome.value,
	                       .detail = detail};
}

static void end_result(struct member *member, const struct result *result)
{
	if (result->signal_follows)
		signals_record_due(member);
	ring_publish(member);
}

/* `walker` may be NULL. */
static void record_ambient(struct member *member, struct result result, struct walker *walker)
{
	ring_reserve(member, AMBIENT_LIMIT);

	uint32_t start = member->position;

	ring_put(member, &result, sizeof result);
	if (walker && !result.restarts)
		buffers_output(walker, result.value);
	end_pieces(member);
	result.size = member->position - start;
	ring_amend(member, start + offsetof(struct result, size), &result.size, sizeof result.size);
	end_result(member, &result);
}

static void record_result(struct member *member, const struct call *call, struct outcome outcome, struct walker *walker)
{
	struct result result = result_of(EVENT_RESULT, call->id, outcome, member->birth.ring);

	ring_put(member, &result, sizeof result);
	if (!result.restarts && !raw_failed(result.value))
		files_record(member, call);
	if (!result.restarts && !in_lockstep())
		buffers_late_input(walker, result.value);
	if (!result.restarts)
		buffers_output(walker, result.value);
	end_pieces(member);
	end_result(member, &result);
}

void lead_record_success(struct member *member, long value, uint32_t child_ring)
{
	struct result result = {
	        .kind = EVENT_RESULT, .tickets = SHARED_LOAD(board->tickets), .value = value, .detail = child_ring};

	ring_put(member, &result, sizeof result);
	end_pieces(member);
	ring_publish(member);
}

static void begin_call(struct member *member)
{
	SHARED_STORE(member->is_in_call, true);
	succession_heed(member);
	if (!member->writes)
		member->limit = member->position = member->ring->head;
	member->writes = true;
}

void lead_record_counter(struct member *member, long count)
{
	begin_call(member);
	record_ambient(member, result_of(EVENT_AMBIENT, CALL_CYCLE_COUNTER, returning(count), 0), NULL);
	member->is_in_call = false;
}

/* In lockstep nothing is made that the followers could not check. Otherwise a probe that fails does no harm. */
static bool must_stop_before(const struct call *call)
{
	const struct plan *plan = policy_plan(sandbox.policy, call->id);
	enum operation_id operation = call_spelling(call->id)->operation;

	return (!plan->settled || action_permits(plan->verdict.action)) &&
	       (in_lockstep() || operation == OP_clone || operation == OP_execve);
}

INLINE struct outcome make_with_signals(struct member *member, const struct call *call)
{
	bool was_stashed = signals_unstash(member);
	struct outcome outcome = make(member, call);

	member->accepts_signals = false;
	if (succession_is_near() && outcome_returns(outcome, -EINTR))
		return OUTCOME(RESTART);
	return was_stashed && outcome.kind == OUTCOME_RESTART && signal_interrupts(call) ? returning(-EINTR) : outcome;
}

/* Without a ticket here, a follower's other threads could overtake what this one has done since its last call. */
static void record_pause(struct member *member)
{
	struct result pause = {.kind = EVENT_PAUSE,
	                       .tickets = __atomic_fetch_add(&board->tickets, 1, __ATOMIC_SEQ_CST)};

	ring_put(member, &pause, sizeof pause);
	ring_publish(member);
}

INLINE struct outcome lead_ambient(struct member *member, const struct call *call, enum sharing sharing)
{
	struct walker walker = {.visit = put_piece, .call = call->id, .arguments = call->arguments, .context = member};
	long time;

	/* A stashed signal is delivered on the usual way. */
	if (!member->stashed && dispatch_would_forward(call) && clocks_answer(member, call, &time)) {
		record_ambient(member, result_of(EVENT_AMBIENT, call->id, returning(time), ambient_key(call)), &walker);
		return returning(time);
	}
	member->accepts_signals = true;
	if (sharing == SHARING_FUTEX || is_sleep(call->id))
		record_pause(member);

	struct outcome outcome = make_with_signals(member, call);

	if (outcome.kind != OUTCOME_KILL &&
	    (sharing != SHARING_FUTEX || outcome_returns(outcome, -ETIMEDOUT) || signal_is_due()))
		record_ambient(member, result_of(EVENT_AMBIENT, call->id, outcome, ambient_key(call)),
		               sharing == SHARING_AMBIENT ? &walker : NULL);
	return outcome;
}

/* These do not return where they were made, so no signal may come in between. */
static struct outcome lead_change(struct member *member, const struct call *call, enum sharing sharing)
{
	struct walker walker = {.visit = put_piece, .call = call->id, .arguments = call->arguments, .context = member};
	struct call made = *call;

	if (signals_unstash(member)) {
		if (signal_is_due())
			signals_record_due(member);
		return OUTCOME(RESTART);
	}
	record_entry(member, call, &walker);
	if (sharing == SHARING_SPAWN)
		spawn_prepare(member, call);

	struct outcome outcome = dispatch_after(ADDON_mvx, &made);

	if (outcome.kind != OUTCOME_KILL && !member->has_result)
		record_result(member, call, outcome, &walker);
	spawn_end(member, value_of(outcome));
	return outcome;
}

static struct outcome lead_shared(struct member *member, const struct call *call, enum sharing sharing)
{
	struct walker walker = {.visit = put_piece, .call = call->id, .arguments = call->arguments, .context = member};

	if (sharing == SHARING_NONE && must_stop_before(call))
		stop_for_call(call->id, call->arguments);
	member->accepts_signals = true;
	record_entry(member, call, &walker);

	struct outcome outcome = make_with_signals(member, call);

	if (sharing == SHARING_NONE && !raw_failed(value_of(outcome)))
		stop_for_call(call->id, call->arguments);
	else if (outcome.kind != OUTCOME_KILL)
		record_result(member, call, outcome, &walker);
	user_data_translate(call, value_of(outcome));
	return outcome;
}

struct outcome lead(struct member *member, struct call *call, enum sharing sharing)
{
	struct outcome outcome;

	begin_call(member);
	if (sharing < SHARING_LEADER)
		outcome = lead_ambient(member, call, sharing);
	else if (sharing == SHARING_SPAWN || sharing == SHARING_EXEC || sharing == SHARING_EXIT)
		outcome = lead_change(member, call, sharing);
	else
		outcome = lead_shared(member, call, sharing);
	member->is_in_call = false;
	return outcome;
}
