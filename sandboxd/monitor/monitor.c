/* The steps that every call takes. A path is judged on its text where the kernel can prove that, or else on a pin. */
#include "policy/core/eval/image.h"
#include "sandboxd/monitor/steps.h"

/* How often a path is resolved while something keeps turning its last component into a link. */
#define RESOLVE_ATTEMPTS 64

static bool changes_root(enum call_id call)
{
	return call_spelling(call)->operation == OP_chroot;
}

static struct outcome failure(const struct call *call, const struct request *request, long error)
{
	return style_of(request) == STYLE_OPEN ? open_failure(request, error) : file_call_failure(call, error);
}

static struct outcome make_pinned(struct call *call, const struct request *request, struct pin *pins)
{
	const struct path *path = request->paths;
	bool opens = style_of(request) == STYLE_OPEN;

	if (would_write_memory(request, pins) || would_reach_judge(request, pins))
		return returning(-EACCES);
	if (style_of(request) == STYLE_EXEC)
		return exec_pinned(request, pins);
	/* Of the calls on a path, only the open of a FIFO or a device waits for something that may never come. */
	call->cannot_block = !opens || path->state == PATH_MISSING || path->type == S_IFREG || path->type == S_IFDIR;
	call->pin = pins->file >= 0 ? &pins->file : &pins->directory;

	struct outcome outcome =
	        opens && !call->has_listener ? open_pinned(call, request, pins) : file_call_pinned(call, request, pins);

	call->pin = NULL;
	if (outcome.kind == OUTCOME_RETURN && call->monitor->made)
		call->monitor->made(request, pins, outcome.value);
	return outcome;
}

static struct outcome decide_and_make(struct call *call, const struct plan *plan, const struct request *request,
                                      struct pin *pins)
{
	struct outcome outcome = decide(call, plan, request);

	return outcome.kind == OUTCOME_PERMIT ? make_pinned(call, request, pins) : outcome;
}

/* Programs look for many files that are not there, and one call tells that. */
static struct outcome by_absence(struct call *call, const struct plan *plan, struct request *request)
{
	struct pin pins[COUNT(request->paths)] = {{.error = -ENOENT, .file = -1, .directory = -1}};

	if (request_reach(request, 0) != REACH_OPEN || !path_prove_missing(call, request->paths))
		return OUTCOME(RESOLVE);
	return decide_and_make(call, plan, request, pins);
}

static bool read_type(struct path *path, int pin)
{
	struct stat status;

	if (status_at(pin, "", &status) < 0)
		return false;
	path->state = PATH_EXISTS;
	path->type = status.st_mode & S_IFMT;
	return true;
}

/* The assumed type serves only for a verdict that permits with no record, where no rule tests the type. */
static struct outcome by_kernels_name(struct call *call, const struct plan *plan, struct request *request)
{
	struct path *path = request->paths;
	struct pin pins[COUNT(request->paths)];
	struct outcome outcome = OUTCOME(RESOLVE);

	if (!path_pin_by_kernel(path, pins))
		return outcome;
	if (pins->error)
		return decide_and_make(call, plan, request, pins);
	if (style_of(request) == STYLE_OPEN) {
		bool has_type = read_type(path, pins->file);

		pin_release(pins);
		return has_type && permits_quietly(call, plan, request) ? open_assumed(call, request) : outcome;
	}
	if (!call->monitor->policy->tests_types && permits_quietly(call, plan, request))
		outcome = make_pinned(call, request, pins);
	else if (read_type(path, pins->file))
		outcome = decide_and_make(call, plan, request, pins);
	pin_release(pins);
	return outcome;
}

static struct outcome open_by_text(struct call *call, const struct plan *plan, struct request *request)
{
	struct path *path = request->paths;

	if (path_assume(call, path)) {
		if (!permits_quietly(call, plan, request))
			return by_absence(call, plan, request);

		struct outcome outcome = open_assumed(call, request);

		if (outcome.kind != OUTCOME_RESOLVE)
			return outcome;
	}
	if (path->given[0] != '/' || request_reach(request, 0) == REACH_CREATE)
		return OUTCOME(RESOLVE);
	return by_kernels_name(call, plan, request);
}

static struct outcome look_up_by_text(struct call *call, const struct plan *plan, struct request *request)
{
	struct path *path = request->paths;
	bool is_assumed = (!task_lacks_openat2(path->task) || path_is_one_name(call, path)) &&
	                  path_assume(call, path) && permits_quietly(call, plan, request);
	struct outcome outcome = is_assumed ? file_call_assumed(call, request) : OUTCOME(RESOLVE);

	return outcome.kind == OUTCOME_RESOLVE ? by_kernels_name(call, plan, request) : outcome;
}

static struct outcome by_text(struct call *call, const struct plan *plan, struct request *request)
{
	if (!may_judge_twice(call))
		return OUTCOME(RESOLVE);
	if (style_of(request) == STYLE_OPEN)
		return task_lacks_openat2(request->task) ? OUTCOME(RESOLVE) : open_by_text(call, plan, request);
	if (style_of(request) == STYLE_EXEC)
		return request->paths[0].follow ? by_kernels_name(call, plan, request) : OUTCOME(RESOLVE);
	if (request->acts[0].operation == OP_getdents && path_assume_listed(call, request->paths))
		return permits_quietly(call, plan, request) ? make_as_it_stands(call) : OUTCOME(RESOLVE);
	return request->paths[0].access == ACCESS_LOOKUP ? look_up_by_text(call, plan, request) : OUTCOME(RESOLVE);
}

/*
 * For a path that could not be pinned. If no rule looks at the path, and only its resolved name is lacking, the call is
 * made all the same. That name may be longer than PATH_MAX, or lie outside the judge's root.
 */
static struct outcome unpinned(struct call *call, const struct plan *plan, const struct request *request, int error)
{
	bool lacks_only_name = error == -ENAMETOOLONG || error == -EACCES || error == -ENOENT;

	if (plan || !lacks_only_name || changes_root(call->id) || could_write_memory(request))
		return failure(call, request, error);
	return style_of(request) == STYLE_EXEC ? exec_unnamed(request, error) : make_as_it_stands(call);
}

static struct outcome by_pins(struct call *call, const struct plan *plan, struct request *request)
{
	struct pin pins[COUNT(request->paths)];

	for (unsigned i = 0; i < RESOLVE_ATTEMPTS; i++) {
		int error = pins_take(call, request, pins);

		if (error)
			return unpinned(call, plan, request, error);

		struct outcome outcome = decide_and_make(call, plan, request, pins);

		request_unpin(request, pins);
		if (outcome.kind != OUTCOME_RESOLVE)
			return outcome;
	}
	return returning(-ELOOP);
}

static struct outcome by_path(struct call *call, const struct plan *plan, struct request *request)
{
	struct outcome outcome = by_text(call, plan, request);

	return outcome.kind == OUTCOME_RESOLVE ? by_pins(call, plan, request) : outcome;
}

/* For a permitted call whose paths no rule looks at. */
static struct outcome by_name(struct call *call, struct request *request)
{
	const struct path *path = request->paths;

	if (style_of(request) == STYLE_EXEC)
		return by_path(call, NULL, request);
	for (unsigned i = 0; i < request->path_count; i++)
		if (changes_root(call->id) || !task_is_judge(request->task) || may_name_hidden(&request->paths[i]))
			return by_pins(call, NULL, request);
	if (!could_write_memory(request))
		return make_as_it_stands(call);

	/* Through no link, a file is reached only by its own name. */
	bool is_plain = style_of(request) == STYLE_OPEN && !call->has_listener && !path->by_descriptor &&
	                !is_called_mem(path->given, path->given_length);
	struct outcome outcome = is_plain ? open_as_given(call, request) : OUTCOME(RESOLVE);

	return outcome.kind == OUTCOME_RESOLVE ? by_pins(call, NULL, request) : outcome;
}

/* Takes a request that has been read to its outcome. That is OUTCOME_PERMIT only for an exec, with its pin. */
static struct outcome by_request(struct call *call, const struct plan *plan, struct request *request)
{
	if (plan && plan->needs & NEED_PATHS && request->path_count)
		return by_path(call, plan, request);

	struct outcome outcome = decide(call, plan, request);

	return outcome.kind == OUTCOME_PERMIT ? by_name(call, request) : outcome;
}

/* Kept apart, so that a call which needs no request does not touch that much of the stack. */
__attribute__((noinline)) static struct outcome read_and_judge(struct call *call, const struct plan *plan)
{
	struct request request;
	unsigned needs = needs_of(call, plan);

	if (plan && call_rows[call->id].has_address)
		return socket_call(call, plan, &request);

	int error = request_read(&request, call->monitor->task, call->id, call->arguments, needs);

	if (style_of(&request) == STYLE_EXEC)
		error = exec_read(call, &request, error);
	if (error)
		return failure(call, &request, error);
	/* A call with a path but no form could only be made by name, and would then reach what was never judged. */
	if (request.path_count && request.paths[0].argument != NO_FIELD && style_of(&request) == STYLE_NONE)
		return returning(-ENOSYS);
	request_use_copies(&request, call->arguments);

	struct outcome outcome = by_request(call, plan, &request);

	return outcome.kind == OUTCOME_PERMIT ? call->monitor->execute(call, &request, (int)outcome.value) : outcome;
}

struct outcome monitor_call(struct call *call)
{
	const struct plan *plan = policy_plan(call->monitor->policy, call->id);

	/* A permitted exec is read first too, so that its record shows the arguments that the program gets. */
	if (!plan->settled || (forms[call->id].style == STYLE_EXEC && action_permits(plan->verdict.action)))
		return read_and_judge(call, plan);

	struct outcome outcome = monitor_enforce(call, NULL, plan->verdict);

	if (outcome.kind != OUTCOME_PERMIT)
		return outcome;
	return needs_of(call, NULL) ? read_and_judge(call, NULL) : make_as_it_stands(call);
}

struct outcome monitor_judge(const struct call *call, bool seems_missing)
{
	const struct plan *plan = policy_plan(call->monitor->policy, call->id);
	struct request request;
	struct pin pins[COUNT(request.paths)];

	if (plan->settled)
		return monitor_enforce(call, NULL, plan->verdict);

	int error = request_read(&request, call->monitor->task, call->id, call->arguments, plan->needs);

	if (!error && seems_missing && request.path_count == 1 && path_resolve_missing(request.paths))
		return decide(call, plan, &request);
	error = error ?: pins_take(call, &request, pins);
	if (error)
		return (struct outcome){OUTCOME_RESOLVE, error};
	request_unpin(&request, pins);
	return decide(call, plan, &request);
}

struct outcome monitor_pin_interpreter(const struct call *call, struct request *request, const char *path,
                                       const char *const *argv)
{
	const uint64_t arguments[CALL_ARGUMENTS] = {(uintptr_t)path, (uintptr_t)argv,
	                                            request->acts[0].fields[FIELD_execve_envp]};
	const char *const *earlier = request->argv;
	struct call interpreter = *call;
	int error = request_read(request, request->task, CALL_execve, arguments, NEED_ALL);

	request->argv = argv ?: earlier;
	if (error)
		return returning(error);
	return by_request(&interpreter, argv ? policy_plan(call->monitor->policy, CALL_execve) : NULL, request);
}
