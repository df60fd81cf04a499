#include "sandboxd/addons/mvx/follow.h"

#include "base/raw.h"
#include "sandboxd/addons/mvx/children.h"
#include "sandboxd/addons/mvx/difference.h"
#include "sandboxd/addons/mvx/files.h"
#include "sandboxd/addons/mvx/ring.h"
#include "sandboxd/addons/mvx/signals.h"
#include "sandboxd/addons/mvx/succession.h"
#include "sandboxd/addons/mvx/user_data.h"
#include "sandboxd/addons/phases/phases.h"
#include "sandboxd/runtime/entry/dispatch.h"
#include "sandboxd/runtime/threads/program_memory.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>

#define LOOKAHEAD 16      /* ambient events, in the search for one that matches */
#define STALLS_TO_SKIP 10 /* after so many, a thread that waits for a futex gives up the ambient event before it */

static struct result peek_result(const struct member *member, size_t offset)
{
	struct result result;

	ring_peek(member, member->position + offset, &result, sizeof result);
	return result;
}

static void skip(struct member *member, size_t size)
{
	member->position += size;
	ring_release(member);
}

static void pass_pause(struct member *member, const struct result *pause)
{
	(void)!turn_await(member, pause->tickets);
	turn_pass(pause->tickets);
	skip(member, sizeof *pause);
}

static uint32_t stalls(void)
{
	return SHARED_LOAD(board->versions[own_version()].stalls);
}

static void take_piece(struct walker *walker, unsigned argument, uintptr_t address, size_t room)
{
	struct piece piece;

	ring_take(walker->context, &piece, sizeof piece);
	if (piece.argument != argument)
		follower_drop("has other buffers than the leader for the same call", "");
	ring_take_into(walker->context, piece.length, address, room);
}

static void take_output(struct member *member, const struct call *call, const struct result *result)
{
	struct walker walker = {.visit = take_piece, .arguments = call ? call->arguments : NULL, .context = member};

	walker.call = call ? call->id : CALL_UNKNOWN;
	if (call && !result->restarts)
		buffers_output(&walker, result->value);
	take_piece(&walker, NO_MORE_PIECES, 0, 0);
	ring_release(member);
}

/* What other threads did before the leader's call ended, they must have done here too. */
static struct outcome end_call(struct member *member, const struct result *result)
{
	(void)!turn_await(member, result->tickets);
	if (result->fired && settings_use(sandbox.settings, ADDON_phases))
		phases_follow(result->fired);
	if (result->signal_follows)
		signals_replay(member);
	return result->restarts ? OUTCOME(RESTART) : returning(result->value);
}

enum search {
	SEARCH_FOUND, /* it is the next event */
	SEARCH_FAILED,
	SEARCH_SIGNAL, /* the next event is one */
};

/* Skips ambient events that this version has no use for, if the wanted one comes soon after them. */
static enum search find_ambient(struct member *member, unsigned call, uint32_t key)
{
	uint32_t first_stall = stalls();
	size_t offset = 0;

	member->sleeps = 0;
	for (unsigned count = 0; !is_leading && stalls() == first_stall;) {
		if (!ring_has(member, offset + sizeof(struct result))) {
			follower_sleep(member, (uintptr_t)&member->ring->head, member->limit, false);
			continue;
		}

		struct result result = peek_result(member, offset);

		if (result.kind == EVENT_PAUSE && !offset) {
			pass_pause(member, &result);
			first_stall = stalls();
			continue;
		}
		if (result.kind != EVENT_AMBIENT)
			return result.kind == EVENT_SIGNAL && !offset ? SEARCH_SIGNAL : SEARCH_FAILED;
		if (result.call == call && result.detail == key) {
			member->position += offset;
			return SEARCH_FOUND;
		}
		offset += result.size;
		if (++count % LOOKAHEAD == 0) {
			skip(member, offset);
			offset = 0;
		}
	}
	return SEARCH_FAILED;
}

static struct outcome replay_signal(struct member *member)
{
	signals_replay(member);
	return OUTCOME(RESTART);
}

static struct outcome make_own(const struct member *member, const struct call *call)
{
	struct call made = *call;

	ids_make_real(member, &made);
	return dispatch_after(ADDON_mvx, &made);
}

static struct outcome follow_ambient(struct member *member, const struct call *call, enum sharing sharing)
{
	enum search search = find_ambient(member, call->id, ambient_key(call));
	struct result result;

	if (search == SEARCH_SIGNAL)
		return replay_signal(member);
	if (is_leading)
		return OUTCOME(RESTART);
	if (search == SEARCH_FAILED && is_sleep(call->id)) {
		follower_sleep(member, (uintptr_t) & (uint32_t){0}, 0, true);
		return returning(0);
	}
	if (search == SEARCH_FAILED)
		return make_own(member, call);
	ring_take(member, &result, sizeof result);
	take_output(member, sharing == SHARING_AMBIENT ? call : NULL, &result);
	if (call->id == CALL_time && call->arguments[0] && !result.restarts)
		(void)!program_write(call->arguments[0], &result.value, sizeof result.value);
	if (sharing == SHARING_MASK && !result.restarts)
		result.value = make_own(member, call).value;
	return end_call(member, &result);
}

void follow_counter(struct member *member, long *count)
{
	if (find_ambient(member, CALL_CYCLE_COUNTER, 0) != SEARCH_FOUND)
		return;

	struct result result = peek_result(member, 0);

	skip(member, result.size);
	*count = result.value;
}

static bool is_woken(const struct call *call)
{
	uint32_t word;

	return program_read(&word, call->arguments[0], sizeof word) == 0 && word != (uint32_t)call->arguments[2];
}

/* The wait is real, but only the leader's record ends it for a timeout or a signal. */
static struct outcome follow_futex(struct member *member, const struct call *call)
{
	uint32_t first_stall = stalls();

	for (member->sleeps = 0; !is_leading;) {
		struct result next = ring_has(member, sizeof next) ? peek_result(member, 0) : (struct result){0};

		if (next.kind == EVENT_SIGNAL)
			return replay_signal(member);
		/* If it has been woken by its turn, this was an earlier wait than the leader's. */
		if (next.kind == EVENT_PAUSE) {
			if (!turn_await(member, next.tickets) || is_woken(call))
				return is_leading ? OUTCOME(RESTART) : returning(-EAGAIN);
			pass_pause(member, &next);
			continue;
		}
		if (next.kind == EVENT_AMBIENT && next.call == CALL_futex && next.detail == ambient_key(call)) {
			skip(member, next.size);
			return end_call(member, &next);
		}
		if (next.kind == EVENT_AMBIENT && stalls() - first_stall >= STALLS_TO_SKIP) {
			skip(member, next.size);
			continue;
		}

		long result = follower_sleep(member, call->arguments[0], (uint32_t)call->arguments[2],
		                             call->arguments[1] & FUTEX_PRIVATE_FLAG);

		if (result != -ETIMEDOUT && result != -EINTR)
			return returning(result);
	}
	return OUTCOME(RESTART);
}

/* The kind of the next event that is not ambient, or 0 if this version has become the leader. */
static enum event_kind next_kind(struct member *member)
{
	while (ring_await(member, sizeof(struct result))) {
		struct result result = peek_result(member, 0);

		if (result.kind == EVENT_PAUSE)
			pass_pause(member, &result);
		else if (result.kind == EVENT_AMBIENT)
			skip(member, result.size);
		else
			return result.kind;
	}
	return 0;
}

/* False if it differs, but the leader has crashed and another leads by now. */
static bool take_entry(struct member *member, const struct call *call, struct entry *entry)
{
	struct comparison comparison = {.member = member};
	uint64_t compared[CALL_ARGUMENTS];
	uint32_t start = member->position;

	ring_take(member, entry, sizeof *entry);
	comparison.start = member->position;
	compared_arguments(call->id, call->arguments, compared);
	if (user_data_of(call, &compared[USER_DATA_ARGUMENT]))
		compared[USER_DATA_ARGUMENT] = entry->arguments[USER_DATA_ARGUMENT];
	if (entry->call == call->id)
		compare_pieces(&comparison, call->id, call->arguments);
	if (entry->call != call->id || comparison.differs || memcmp(compared, entry->arguments, sizeof compared) != 0) {
		if (succession_hold(member, start))
			return false;
		report_difference(&comparison, entry, call->id, call->arguments);
	}
	ring_release(member);
	return true;
}

static void check_late_input(struct member *member, const struct call *call, const struct entry *entry, long value)
{
	struct comparison comparison = {.member = member, .is_late = true, .result = value};

	compare_pieces(&comparison, call->id, call->arguments);
	if (comparison.differs)
		report_difference(&comparison, entry, call->id, call->arguments);
}

static void mirror(const struct member *member, const struct call *call)
{
	struct outcome outcome = make_own(member, call);

	if (outcome.kind != OUTCOME_RETURN || raw_failed(outcome.value))
		follower_drop(call_spelling(call->id)->operation == OP_execve
		                      ? "cannot execute what the leader has"
		                      : "cannot change its user, root or limits as the leader has",
		              "");
}

/* Takes the rest of the result, and does what a follower must do for itself. Returns the program's value. */
static long take_result(struct member *member, const struct call *call, enum sharing sharing, const struct entry *entry,
                        const struct result *result)
{
	bool has_succeeded = !result->restarts && !raw_failed(result->value);
	long value = has_succeeded && sharing == SHARING_MAPPING ? files_map(member, call) : result->value;

	if (has_succeeded)
		files_follow_directory(member, call);
	if (has_succeeded && sharing == SHARING_MIRRORED)
		mirror(member, call);
	if (!result->restarts && !in_lockstep())
		check_late_input(member, call, entry, result->value);
	take_output(member, call, result);
	if (has_succeeded && sharing == SHARING_SPAWN)
		spawn_follow(member, call, (int32_t)value, result->detail);
	if (has_succeeded && sharing == SHARING_EXEC)
		mirror(member, call);
	if (call_spelling(call->id)->operation == OP_wait4)
		children_reap();
	return value;
}

static struct outcome follow_shared(struct member *member, struct call *call, enum sharing sharing)
{
	enum event_kind kind = next_kind(member);
	uint64_t word;
	struct result result;
	struct entry entry;

	if (kind == EVENT_SIGNAL)
		return replay_signal(member);
	if (!kind || !take_entry(member, call, &entry))
		return OUTCOME(RESTART);
	(void)!turn_await(member, entry.ticket);
	if (user_data_of(call, &word))
		user_data_learn(entry.arguments[USER_DATA_ARGUMENT], word);
	turn_pass(entry.ticket);
	if (sharing == SHARING_EXIT)
		return dispatch_after(ADDON_mvx, call);
	if (!ring_await(member, sizeof result))
		return OUTCOME(RESTART);
	ring_take(member, &result, sizeof result);
	result.value = take_result(member, call, sharing, &entry, &result);

	struct outcome outcome = end_call(member, &result);

	user_data_translate(call, result.restarts ? -EINTR : result.value);
	return outcome;
}

struct outcome follow(struct member *member, struct call *call, enum sharing sharing)
{
	member->is_in_call = true;

	struct outcome outcome = sharing == SHARING_FUTEX   ? follow_futex(member, call)
	                         : sharing < SHARING_LEADER ? follow_ambient(member, call, sharing)
	                                                    : follow_shared(member, call, sharing);

	member->is_in_call = false;
	return outcome;
}
