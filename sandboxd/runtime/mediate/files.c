/* Makes a call that takes a path on what was pinned, as its form says. */
#include "base/raw.h"
#include "policy/paths/host.h"
#include "sandboxd/runtime/mediate/forms.h"
#include "sandboxd/runtime/mediate/parts.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define STAT_FLAGS (AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_EMPTY_PATH | AT_STATX_SYNC_TYPE)

/* A path as the kernel will be given it. */
struct operand {
	int folder;
	const char *name;
	struct proc_link link;
};

bool file_call_reaches_file(enum call_id call)
{
	return forms[call].style > STYLE_ENTRY;
}

bool file_call_opens(enum call_id call)
{
	return forms[call].opens;
}

/* False if the file can be named only through a /proc that is not there. */
static bool operand_of(struct operand *operand, enum style style, const struct path *path, const struct pin *pin)
{
	operand->folder = pin->file;
	operand->name = "";
	if (path->by_descriptor) {
		operand->folder = path->directory;
	} else if (pin->name) {
		operand->folder = pin->folder;
		operand->name = pin->name;
	} else if (style == STYLE_LINK_AT) {
		proc_link_to(&operand->link, pin->file);
		operand->folder = operand->link.folder;
		operand->name = operand->link.name;
		return operand->folder != -1;
	} else if (style == STYLE_LINK) {
		operand->name = operand->link.absolute;
		return pin_has_path(pin->file, &operand->link);
	}
	return true;
}

static long substitute(const struct call *call, const struct form *form, const struct operand *operands, uint64_t clear)
{
	uint64_t arguments[CALL_ARGUMENTS];

	for (unsigned i = 0; i < CALL_ARGUMENTS; i++) {
		enum source source = form->arguments[i];

		if (source < FOLDER)
			arguments[i] = source == ZERO ? 0 : call->arguments[source - A0];
		else if (source == FOLDER || source == FOLDER2)
			arguments[i] = operands[source == FOLDER2].folder;
		else
			arguments[i] = (uintptr_t)operands[source == NAME2].name;
	}
	arguments[form->flags] |= form->set;
	arguments[form->flags] &= ~clear;
	return call_substitute(call, call_number(form->call), arguments);
}

/* The call is made with paths that lead nowhere: a name in no folder, or no name at all. */
static long fail(const struct call *call, const struct form *form, long error)
{
	bool takes_folder = form->style != STYLE_LINK;
	struct operand nowhere = {.folder = -1, .name = takes_folder ? "x" : ""};
	long result = substitute(call, form, (struct operand[]){nowhere, nowhere}, 0);

	return result >= 0 || result == (takes_folder ? -EBADF : -ENOENT) ? error : result;
}

long file_call_failure(const struct call *call, long error)
{
	bool is_old_access = call->id == CALL_access || call->id == CALL_faccessat;
	const struct form *form = is_old_access ? &forms_of_old_access[call->id == CALL_faccessat] : &forms[call->id];
	long result = form->style == STYLE_NONE ? error : fail(call, form, error);

	/* A kernel that lacks the call says so before it looks at a path. */
	if (result == -ENOSYS && form->call == call->id)
		return result;
	return result == -EINVAL || result == CALL_RESTART ? result : error;
}

static long perform(struct call *call, const struct form *form, const struct request *request, const struct pin *pins)
{
	struct operand operands[COUNT(request->paths)] = {0};

	for (unsigned i = 0; i < request->path_count; i++)
		if (pins[i].error)
			return fail(call, form, pins[i].error);
	for (unsigned i = 0; i < request->path_count; i++)
		if (!operand_of(&operands[i], form->style, &request->paths[i], &pins[i]))
			return call_perform(call);
	return substitute(call, form, operands, request->paths[0].by_descriptor ? 0 : form->clear);
}

static bool ids_differ(void)
{
	uint32_t real[2], effective[2], saved;

	return RAW(getresuid, &real[0], &effective[0], &saved) < 0 ||
	       RAW(getresgid, &real[1], &effective[1], &saved) < 0 || real[0] != effective[0] ||
	       real[1] != effective[1];
}

static long perform_access(struct call *call, const struct request *request, const struct pin *pin)
{
	const struct path *path = &request->paths[0];
	uint64_t flags = call->id == CALL_faccessat2 ? call->arguments[3] : 0;
	long result = perform(call, &forms[call->id], request, pin);

	if ((result == -ENOSYS || result == -EPERM) && call->id != CALL_faccessat2)
		result = perform(call, &forms_of_old_access[call->id == CALL_faccessat], request, pin);
	/* The pin was reached as the effective user, but the question is what the real one can reach. */
	if ((result == 0 || result == -ENOENT) && !(flags & AT_EACCESS) && ids_differ() &&
	    RAW(faccessat, path->directory, path->given, F_OK) == -EACCES)
		return -EACCES;
	return result;
}

static long perform_readlink(struct call *call, const struct request *request, const struct pin *pin)
{
	if (pin->is_program_link) {
		const uint64_t *buffer = &call->arguments[call->id == CALL_readlink ? 1 : 2];
		struct proc_link link;

		proc_link_to(&link, host_program());
		return SUBSTITUTE(call, readlinkat, link.folder, (uintptr_t)link.name, buffer[0], buffer[1]);
	}
	/* With an empty name, that is how the kernel says "not a link". */
	long result = perform(call, &forms[call->id], request, pin);
	return result == -ENOENT && !pin->error && request->paths[0].type != S_IFLNK ? -EINVAL : result;
}

static long perform_chroot(struct call *call, const struct request *request, const struct pin *pin)
{
	const struct path *path = &request->paths[0];
	int folder = path->by_descriptor ? path->directory : pin->file;
	int error = path->type == S_IFDIR ? root_remember(folder, path->resolved, path->length) : 0;

	if (error)
		return error;
	return path->by_descriptor || (call->supervised && !pin->error) ? call_perform(call)
	                                                                : perform(call, &forms[call->id], request, pin);
}

static long perform_on_pins(struct call *call, const struct request *request, const struct pin *pins)
{
	switch (call->id) {
	case CALL_access:
	case CALL_faccessat:
	case CALL_faccessat2:
		return perform_access(call, request, pins);
	case CALL_readlink:
	case CALL_readlinkat:
		return perform_readlink(call, request, pins);
	case CALL_newfstatat: /* with an empty name, the kernel does not check the flags */
		return (uint32_t)call->arguments[3] & ~STAT_FLAGS ? -EINVAL
		                                                  : perform(call, &forms[call->id], request, pins);
	case CALL_mount:
		return perform(call, request->path_count == 2 ? &form_of_bind_mount : &forms[call->id], request, pins);
	default:
		return perform(call, &forms[call->id], request, pins);
	}
}

long file_call_pinned(struct call *call, const struct request *request, struct pin *pins)
{
	if (call_changes_root(call->id))
		return perform_chroot(call, request, pins);
	if (request->path_count == 1 && request->paths[0].by_descriptor)
		return call_perform(call);
	if (forms[call->id].style != STYLE_NONE && !call->supervised)
		return perform_on_pins(call, request, pins);

	request_unpin(request, pins);
	for (unsigned i = 0; i < request->path_count; i++)
		if (pins[i].error)
			return pins[i].error;
	return call_perform(call);
}

long file_call_assumed(struct call *call, const struct request *request)
{
	const struct path *path = &request->paths[0];
	struct route route = path_assumed_route(path);

	/* A single name that is not followed leaves no room for a link. */
	if (!path->follow && route.name == path->given && !strchr(route.name, '/'))
		return call_perform(call);

	/* realpath() asks this of every component, and few are links. */
	if (call->id == CALL_readlink || call->id == CALL_readlinkat) {
		CLEANUP(raw_close) int plain = open_pin(route.folder, route.name, 0, RESOLVE_NO_SYMLINKS);

		if (plain >= 0)
			return -EINVAL;
	}

	int file = open_pin(route.folder, route.name, path->follow ? 0 : O_NOFOLLOW, RESOLVE_NO_SYMLINKS);
	struct pin pins[COUNT(request->paths)] = {
	        {.error = file < 0 ? file : 0, .file = file < 0 ? -1 : file, .folder = -1}};

	if (file < 0 && file != -ENOENT && file != -ENOTDIR)
		return MEDIATE_RESOLVE;
	call->cannot_block = true;

	long result = perform_on_pins(call, request, pins);
	pin_release(pins);
	return result;
}
