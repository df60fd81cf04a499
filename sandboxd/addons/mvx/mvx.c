/*
 * Multi-version execution, after Varan (Hosek and Cadar). The leader makes each call and records it in a ring, and the
 * followers check their calls against the record and get its results. docs/development/mvx.md explains the design.
 */
#include "sandboxd/addons/mvx/buffers.h"
#include "sandboxd/addons/mvx/children.h"
#include "sandboxd/addons/mvx/clocks.h"
#include "sandboxd/addons/mvx/follow.h"
#include "sandboxd/addons/mvx/helpers.h"
#include "sandboxd/addons/mvx/lead.h"
#include "sandboxd/addons/mvx/signals.h"
#include "sandboxd/addons/mvx/succession.h"
#include "sandboxd/runtime/code/objects.h"
#include "sandboxd/runtime/entry/dispatch.h"

static void start(const struct start_stack *stack UNUSED)
{
	board_map();
	buffers_start();
	sharing_start();
	children_start();
}

static bool tells_id(enum call_id call)
{
	return call == CALL_getpid || call == CALL_gettid || call == CALL_set_tid_address;
}

static bool wants(enum call_id call)
{
	return sharing_concerns(call) || tells_id(call) || call == CALL_rt_sigreturn;
}

static struct outcome make_own(struct member *member, struct call *call)
{
	enum call_id id = call->id;
	bool is_loaders = objects_in_loader(call->site),
	     closes_own = id == CALL_close && (int)call->arguments[0] == member->own_fd;

	if (id == CALL_exit_group && !is_leading)
		follower_drop(is_loaders ? "cannot be loaded" : "is ended by its sanitizer or allocator", "");
	if (id == CALL_rt_sigreturn)
		succession_note_dying(member, false);
	ids_make_real(member, call);

	struct outcome outcome = dispatch_after(ADDON_mvx, call);

	if (closes_own || (call_spelling(id)->operation == OP_open && !is_loaders))
		member->own_fd = closes_own || outcome.kind != OUTCOME_RETURN ? -1 : (int)outcome.value;
	/* A sanitizer needs the true IDs, to trace its own threads. */
	if (tells_id(id) && !helper_is_at(call->site))
		outcome.value = id_to_show(member, id, outcome.value);
	return outcome;
}

static struct outcome around(struct call *call)
{
	struct member *member = member_self();

	if (!member)
		return lead_alone(NULL, call);
	if (is_leading && !followers_left())
		return signals_unstash(member) ? OUTCOME(RESTART) : lead_alone(member, call);

	enum sharing sharing = sharing_of(member, call);

	if (sharing == SHARING_OWN)
		return make_own(member, call);
	return is_leading ? lead(member, call, sharing) : follow(member, call, sharing);
}

static bool take_signal(const siginfo_t *info, struct context *context)
{
	return clocks_take_signal(member_self(), info, context) || signals_take(member_self(), info, context);
}

static void note_delivery(const siginfo_t *info)
{
	if (member_self() && is_crash_signal(info->si_signo))
		succession_note_dying(member_self(), true);
}

static void note_exit(const struct call *call)
{
	if (member_self())
		member_finish(member_self(), call->id == CALL_exit_group);
}

const struct addon mvx_addon = {
        .resume = children_resume,
        .start = start,
        .ready = clocks_start,
        .wants = wants,
        .around = around,
        .fork = children_fork,
        .forked = children_forked,
        .exec = children_exec,
        .exit = note_exit,
        .release = children_release,
        .watches = is_crash_signal,
        .take_signal = take_signal,
        .deliver = note_delivery,
        .die = succession_crash,
        .code_added = helpers_note,
};
