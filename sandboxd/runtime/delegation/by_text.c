#include "sandboxd/runtime/delegation/by_text.h"

#include "base/raw.h"
#include "policy/core/eval/image.h"
#include "sandboxd/monitor/monitor.h"

/* With more components, it costs less to pin the last directory and ask for its name. */
#define MOST_COMPONENTS 7

static bool read_one_path(const struct call *call, struct request *request)
{
	unsigned needs = policy_plan(call->monitor->policy, call->id)->needs;

	return request_read(request, call->monitor->task, call->id, call->arguments, needs) == 0 &&
	       request->path_count == 1;
}

bool text_suggests_objection(const struct call *call)
{
	const struct plan *plan = policy_plan(call->monitor->policy, call->id);
	struct request request;

	/* Fault injection would count the call twice. */
	if (call->monitor->policy->counter_count || call->has_listener || plan->has_handler)
		return true;
	return read_one_path(call, &request) && request.paths[0].given[0] == '/' && path_assume(call, request.paths) &&
	       (plan->settled ? plan->verdict : call->monitor->judge(call, &request)).action != ACTION_ALLOW;
}

static bool is_short(const struct path *path)
{
	unsigned slashes = 0;

	for (size_t i = 1; i < path->given_length; i++)
		slashes += path->given[i] == '/';
	return slashes < MOST_COMPONENTS;
}

/* Nothing is pinned, since the call has failed already and no file will be reached. */
static bool ends_before_any_link(struct path *path)
{
	long result = -EINVAL; /* as readlink says of a file that is no link */

	for (size_t end = 1; end <= path->given_length && result == -EINVAL; end++) {
		char after = path->given[end], target;

		if (after && after != '/')
			continue;
		path->given[end] = '\0';
		result = RAW(readlinkat, path_start(path), path->given, &target, 1);
		path->given[end] = after;
	}
	return is_missing(result);
}

struct outcome text_judge_missing(const struct call *call)
{
	struct request request;
	struct path *path = request.paths;

	if (policy_plan(call->monitor->policy, call->id)->settled || !read_one_path(call, &request) ||
	    !is_short(path) || !path_assume(call, path) || !ends_before_any_link(path))
		return OUTCOME(RESOLVE);
	path->state = PATH_MISSING;
	path->type = 0;
	return monitor_enforce(call, &request, call->monitor->judge(call, &request));
}
