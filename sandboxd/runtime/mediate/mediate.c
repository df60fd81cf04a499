#include "base/raw.h"
#include "policy/eval/image.h"
#include "policy/paths/host.h"
#include "sandboxd/runtime/mediate/parts.h"

#include <errno.h>
#include <string.h>

/* How often a path is resolved while something keeps turning its last component into a link. */
#define RESOLVE_ATTEMPTS 64

static bool call_is_clone(enum call_id call)
{
	return call == CALL_clone || call == CALL_clone3;
}

bool mediate_always(enum call_id call)
{
	return call_is_clone(call) || call_is_open(call) || file_call_reaches_file(call) || call_changes_root(call);
}

static long failure(const struct call *call, const struct request *request, long error)
{
	return call_is_open(call->id) ? open_failure(request, error) : file_call_failure(call, error);
}

static long perform_assumed(struct call *call, const struct request *request)
{
	return call_is_open(call->id) ? open_assumed(call, request) : file_call_assumed(call, request);
}

static long perform_pinned(struct call *call, const struct request *request, struct pin *pins)
{
	if (would_write_memory(request, pins))
		return -EACCES;
	/* Of the calls on a path, only the open of a FIFO or a device waits for something that may never come. */
	call->cannot_block =
	        request->path_count && (!call_is_open(call->id) || request->paths[0].state == PATH_MISSING ||
	                                request->paths[0].type == S_IFREG || request->paths[0].type == S_IFDIR);
	call->pin = !request->path_count ? NULL : pins->file >= 0 ? &pins->file : &pins->folder;
	return call_is_open(call->id) && !call->supervised ? open_pinned(call, request, pins)
	                                                   : file_call_pinned(call, request, pins);
}

/* Programs look for many files that are not there, and one call tells that. */
static long by_absence(struct call *call, const struct plan *plan, struct request *request)
{
	struct pin pins[COUNT(request->paths)] = {{.error = -ENOENT, .file = -1, .folder = -1}};
	long result;

	if (!call_is_open(call->id) || request_reach(request, 0) == REACH_CREATE || !path_prove_missing(request->paths))
		return MEDIATE_RESOLVE;
	return decide(call, plan, request, &result) ? perform_pinned(call, request, pins) : result;
}

static long by_text(struct call *call, const struct plan *plan, struct request *request)
{
	struct path *path = &request->paths[0];

	if (!may_judge_twice(call) || !(call_is_open(call->id) || path->access == ACCESS_LOOKUP))
		return MEDIATE_RESOLVE;
	if (path_assume(path)) {
		if (!permits_quietly(call, request))
			return by_absence(call, plan, request);
		long result = perform_assumed(call, request);
		if (result != MEDIATE_RESOLVE)
			return result;
	}

	int pin = request_reach(request, 0) == REACH_CREATE ? -1 : path_assume_through_links(path);

	raw_close(&pin);
	return pin >= 0 && permits_quietly(call, request) ? perform_assumed(call, request) : MEDIATE_RESOLVE;
}

static long by_pins(struct call *call, const struct plan *plan, struct request *request)
{
	struct pin pins[COUNT(request->paths)];
	bool opens = call_is_open(call->id);
	long result = MEDIATE_RESOLVE;

	for (unsigned i = 0; i < RESOLVE_ATTEMPTS && result == MEDIATE_RESOLVE; i++) {
		result = pins_take(request, pins, opens || file_call_opens(call->id));
		if (!plan && is_naming_failure(result) && !call_changes_root(call->id) && !could_write_memory(request))
			return call_perform(call);
		if (result < 0)
			return failure(call, request, result);
		if (decide(call, plan, request, &result)) {
			result = perform_pinned(call, request, pins);
			notice_landlock_refusal(request, pins, result);
		}
		call->pin = NULL;
		request_unpin(request, pins);
	}
	return result == MEDIATE_RESOLVE ? -ELOOP : result;
}

/* Whether the text could name /proc/self/exe, or lead through a descriptor of the runtime. */
static bool may_name_ours(const struct path *path)
{
	const char *end = path->given + path->given_length;

	for (const char *name = path->given, *at = name; at <= end; at++) {
		if (at < end && *at != '/')
			continue;
		if (at - name == 3 && memcmp(name, "exe", 3) == 0)
			return true;
		if (*name >= '0' && *name <= '9' && name_number(name, at - name) >= 0 &&
		    host_hides(name_number(name, at - name)))
			return true;
		name = at + 1;
	}
	return false;
}

/* For a permitted call whose paths no rule looks at. */
static long unjudged(struct call *call, struct request *request)
{
	const struct path *path = &request->paths[0];

	for (unsigned i = 0; i < request->path_count; i++)
		if (call_changes_root(call->id) || may_name_ours(&request->paths[i]))
			return by_pins(call, NULL, request);
	if (!could_write_memory(request))
		return call_perform(call);

	/* Through no link, a file is reached only by its own name. */
	bool plain = call_is_open(call->id) && !call->supervised && !path->by_descriptor &&
	             !is_called_mem(path->given, path->given_length);
	long result = plain ? open_as_given(call, request) : MEDIATE_RESOLVE;
	return result == MEDIATE_RESOLVE ? by_pins(call, NULL, request) : result;
}

long mediate(struct call *call, const struct plan *plan)
{
	struct request request;
	unsigned needs = plan->settled ? 0 : plan->needs;
	bool judges_paths = needs & NEED_PATHS;
	long result;

	if (plan->settled && !decide(call, plan, NULL, &result))
		return result;
	if (!plan->settled && call_has_address(call->id))
		return mediate_address(call, plan, &request);

	if (mediate_always(call->id))
		needs |= NEED_PATHS | NEED_STRUCTS;
	result = request_read(&request, call->id, call->arguments, needs);
	if (result < 0)
		return failure(call, &request, result);
	request_use_copies(&request, call->arguments);
	if (call_is_clone(call->id))
		task_note_clone(request.acts[0].fields[FIELD_clone_flags]);

	if (!judges_paths || request.path_count == 0)
		return plan->settled || decide(call, plan, &request, &result) ? unjudged(call, &request) : result;
	result = by_text(call, plan, &request);
	return result == MEDIATE_RESOLVE ? by_pins(call, plan, &request) : result;
}
