/* Makes a call that takes a path on what was pinned, as its form says. */
#include "base/raw.h"
#include "sandboxd/monitor/steps.h"

#include <fcntl.h>
#include <unistd.h>

#define STAT_FLAGS (AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_EMPTY_PATH | AT_STATX_SYNC_TYPE)

/* A path as the kernel will be given it. */
struct operand {
	int directory;
	const char *name;
	struct proc_link link;
};

/* False if the file can be named only through a /proc that is not there. */
static bool operand_of(struct operand *operand, enum style style, const struct path *path, const struct pin *pin)
{
	operand->directory = pin->file;
	operand->name = "";
	if (path->by_descriptor) {
		operand->directory = path_start(path);
	} else if (pin->name) {
		operand->directory = pin->directory;
		operand->name = pin->name;
	} else if (style == STYLE_LINK_AT) {
		proc_link_to(path->task, &operand->link, pin->file);
		operand->directory = operand->link.directory;
		operand->name = operand->link.name;
		return operand->directory != -1;
	} else if (style == STYLE_LINK) {
		operand->name = operand->link.absolute;
		return pin_has_path(path->task, pin->file, &operand->link);
	}
	return true;
}

static uint64_t judges_argument(const struct call *call, unsigned index)
{
	const struct task *task = call->monitor->task;

	if (task_is_judge(task) || !(call_descriptor_arguments(call->id) >> index & 1))
		return call->arguments[index];
	return (uint64_t)task->descriptor(task, (int)call->arguments[index]);
}

static struct outcome substitute(const struct call *call, const struct form *form, const struct operand *operands,
                                 uint64_t clear)
{
	uint64_t arguments[CALL_ARGUMENTS];

	for (unsigned i = 0; i < CALL_ARGUMENTS; i++) {
		enum source source = form->arguments[i];

		if (source < DIRECTORY)
			arguments[i] = source == ZERO ? 0 : judges_argument(call, source - A0);
		else if (source == DIRECTORY || source == DIRECTORY2)
			arguments[i] = operands[source == DIRECTORY2].directory;
		else
			arguments[i] = (uintptr_t)operands[source == NAME2].name;
	}
	arguments[form->flags] |= form->set;
	arguments[form->flags] &= ~clear;
	return call->monitor->make_instead(call, call_number(form->call), arguments);
}

/*
 * The kernel may find fault with other arguments before it looks at a path. So the call is made with paths that lead
 * nowhere, and `error` stands only if it gets as far as those.
 */
static struct outcome fail(const struct call *call, const struct form *form, long error)
{
	bool takes_directory = form->style != STYLE_LINK;
	struct operand nowhere = {.directory = -1, .name = takes_directory ? "x" : ""};
	struct outcome outcome = substitute(call, form, (struct operand[]){nowhere, nowhere}, 0);

	if (outcome.kind == OUTCOME_RETURN &&
	    (outcome.value >= 0 || outcome.value == (takes_directory ? -EBADF : -ENOENT)))
		return returning(error);
	return outcome;
}

/* access and faccessat have a second form, for a host that lacks faccessat2. */
static const struct form *old_form_of(enum call_id call)
{
	return call_spelling(call)->operation == OP_access ? second_form(call) : NULL;
}

struct outcome file_call_failure(const struct call *call, long error)
{
	const struct form *form = old_form_of(call->id) ?: &forms[call->id];
	struct outcome outcome = form->style < STYLE_ENTRY ? returning(error) : fail(call, form, error);

	/* The kernel checks flags, and says that it lacks the call, before it looks at a path. */
	if (outcome.kind != OUTCOME_RETURN || outcome.value == -EINVAL ||
	    (outcome.value == -ENOSYS && form->call == call->id))
		return outcome;
	return returning(error);
}

static struct outcome make(struct call *call, const struct form *form, const struct request *request,
                           const struct pin *pins)
{
	struct operand operands[COUNT(request->paths)] = {0};

	for (unsigned i = 0; i < request->path_count; i++)
		if (pins[i].error)
			return fail(call, form, pins[i].error);
	for (unsigned i = 0; i < request->path_count; i++)
		if (!operand_of(&operands[i], form->style, &request->paths[i], &pins[i]))
			return make_as_it_stands(call);
	return substitute(call, form, operands, request->paths[0].by_descriptor ? 0 : form->clear);
}

static struct outcome make_access(struct call *call, const struct request *request, const struct pin *pin)
{
	const struct path *path = request->paths;
	struct outcome outcome = make(call, &forms[call->id], request, pin);

	if ((outcome_returns(outcome, -ENOSYS) || outcome_returns(outcome, -EPERM)) && old_form_of(call->id))
		outcome = make(call, old_form_of(call->id), request, pin);
	/* The pin was reached as the effective user, but the question is what the real one can reach. */
	if ((outcome_returns(outcome, 0) || outcome_returns(outcome, -ENOENT)) &&
	    !(request->acts[0].fields[FIELD_access_flags] & AT_EACCESS) && path->task->ids_differ(path->task) &&
	    RAW(faccessat, path_start(path), path->given, F_OK) == -EACCES)
		return returning(-EACCES);
	return outcome;
}

static struct outcome make_readlink(struct call *call, const struct request *request, const struct pin *pin)
{
	const struct task *task = request->task;

	if (pin->is_program_link) {
		const uint64_t *buffer = &call->arguments[request->paths[0].argument + 1];
		struct proc_link link;

		proc_link_to(task, &link, task->program(task));
		return MAKE_INSTEAD(call, readlinkat, link.directory, (uintptr_t)link.name, buffer[0], buffer[1]);
	}

	struct outcome outcome = make(call, &forms[call->id], request, pin);

	/* For an empty name, the kernel says ENOENT where it otherwise says EINVAL: the file is no link. */
	if (outcome_returns(outcome, -ENOENT) && !pin->error && request->paths[0].type != S_IFLNK)
		return returning(-EINVAL);
	return outcome;
}

static struct outcome make_chroot(struct call *call, const struct request *request, const struct pin *pin)
{
	const struct path *path = request->paths;
	int directory = path->by_descriptor ? path_start(path) : pin->file;
	int error = path->type == S_IFDIR && call->monitor->before_chroot
	                    ? call->monitor->before_chroot(directory, path->resolved, path->length)
	                    : 0;

	if (error)
		return returning(error);
	if (path->by_descriptor || (call->has_listener && !pin->error))
		return make_as_it_stands(call);
	return make(call, &forms[call->id], request, pin);
}

static struct outcome make_on_pins(struct call *call, const struct request *request, const struct pin *pins)
{
	if (request->acts[0].operation == OP_access)
		return make_access(call, request, pins);
	if (request->acts[0].operation == OP_readlink)
		return make_readlink(call, request, pins);
	/* With an empty name, the kernel does not check the flags. */
	if (call->id == CALL_newfstatat && (uint32_t)call->arguments[3] & ~STAT_FLAGS)
		return returning(-EINVAL);
	if (call->id == CALL_mount && request->path_count == 2)
		return make(call, second_form(CALL_mount), request, pins);
	return make(call, &forms[call->id], request, pins);
}

struct outcome file_call_pinned(struct call *call, const struct request *request, struct pin *pins)
{
	if (request->acts[0].operation == OP_chroot)
		return make_chroot(call, request, pins);
	if (request->path_count == 1 && request->paths[0].by_descriptor)
		return make_as_it_stands(call);
	if (style_of(request) >= STYLE_ENTRY && !call->has_listener)
		return make_on_pins(call, request, pins);

	request_unpin(request, pins);
	for (unsigned i = 0; i < request->path_count; i++)
		if (pins[i].error)
			return returning(pins[i].error);
	return make_as_it_stands(call);
}

struct outcome file_call_assumed(struct call *call, const struct request *request)
{
	const struct path *path = request->paths;
	struct route route = path_assumed_route(call, path);

	if (path_is_one_name(call, path))
		return make_as_it_stands(call);

	/* realpath() asks this of every component, and few are links. */
	if (request->acts[0].operation == OP_readlink) {
		CLEANUP(raw_close)
		int plain = open_pin(path->task, route.directory, route.name, 0, RESOLVE_NO_SYMLINKS);

		if (plain >= 0)
			return returning(-EINVAL);
	}

	int file =
	        open_pin(path->task, route.directory, route.name, path->follow ? 0 : O_NOFOLLOW, RESOLVE_NO_SYMLINKS);
	struct pin pins[COUNT(request->paths)] = {
	        {.error = file < 0 ? file : 0, .file = file < 0 ? -1 : file, .directory = -1}};

	if (file < 0 && !is_missing(file))
		return OUTCOME(RESOLVE);
	call->cannot_block = true;

	struct outcome outcome = make_on_pins(call, request, pins);

	pin_release(pins);
	return outcome;
}
