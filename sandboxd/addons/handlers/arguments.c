/* The functions of detox/handler.h that look at a call and change it. */
#include "sandboxd/addons/handlers/invocation.h"
#include "sandboxd/runtime/callers/walk.h"
#include "sandboxd/runtime/memory/zone.h"

#include <errno.h>
#include <string.h>

static int position_of(const struct parameter *parameters, unsigned count, const char *name)
{
	for (unsigned i = 0; i < count; i++)
		if (strcmp(parameters[i].name, name) == 0)
			return (int)i;
	return -1;
}

const char *detox_name(struct detox_call *call)
{
	return call->is_system_call ? call_spelling(call->call->id)->name : call->call->hooked;
}

const char *detox_operation(struct detox_call *call)
{
	const struct request *request = invocation_request(call);

	if (!call->is_system_call)
		return call->call->is_cycle_counter ? "rdtsc" : "function";
	return operation_info(request ? request->acts[0].operation : call_spelling(call->call->id)->operation)->name;
}

long detox_get(struct detox_call *call, const char *name)
{
	const struct request *request = invocation_request(call);

	if (!request)
		return 0;

	const struct operation *operation = operation_info(request->acts[0].operation);
	int field = position_of(operation_fields(operation), operation->count, name);

	return field < 0 ? 0 : (long)request->acts[0].fields[field];
}

long detox_argument(struct detox_call *call, int position)
{
	return (unsigned)position < CALL_ARGUMENTS ? (long)call->call->arguments[position] : 0;
}

static struct path *path_of(struct detox_call *call, int index)
{
	struct request *request = invocation_request(call);

	return request && (unsigned)index < request->path_count ? &request->paths[index] : NULL;
}

const char *detox_path(struct detox_call *call, int index)
{
	struct path *path = path_of(call, index);

	if (!path)
		return NULL;
	path->resolved[path->length] = '\0';
	return path->resolved;
}

const char *detox_given_path(struct detox_call *call, int index)
{
	const struct path *path = path_of(call, index);

	return path && !path->by_descriptor ? path->given : NULL;
}

static const char *copied_string(const struct request *request, int argument)
{
	for (unsigned i = 0; i < request->path_count; i++)
		if (request->paths[i].argument == argument)
			return request->paths[i].given;
	for (unsigned i = 0; i < request->string_count; i++)
		if (request->strings[i].argument == argument)
			return request->strings[i].bytes;
	return NULL;
}

static int argument_named(const struct detox_call *call, const char *name)
{
	const struct spelling *spelling = call_spelling(call->call->id);

	return call->is_system_call ? position_of(spelling_arguments(spelling), spelling->count, name) : -1;
}

const void *detox_copy(struct detox_call *call, const char *name, size_t *size)
{
	const struct request *request = invocation_request(call);
	const void *copy = NULL;
	size_t length = 0;

	if (request && request->address.length && strcmp(name, "addr") == 0) {
		copy = &request->address.bytes;
		length = request->address.length;
	} else if (request && request->argv && strcmp(name, "argv") == 0) {
		copy = request->argv;
		for (const char *const *word = request->argv; length += sizeof *word, *word;)
			word++;
	} else if (request && (copy = copied_string(request, argument_named(call, name)))) {
		length = strlen(copy) + 1;
	}
	if (size)
		*size = length;
	return copy;
}

uintptr_t detox_site(struct detox_call *call)
{
	return call->call->site;
}

size_t detox_backtrace(struct detox_call *call, uintptr_t *addresses, size_t room)
{
	struct walk walk;
	size_t count = 0;

	for (walk_start(&walk, call->call); walk.status == WALK_FRAME && count < room; walk_next(&walk))
		addresses[count++] = walk.position.address;
	return count;
}

void detox_describe(uintptr_t address, char *text, size_t size)
{
	if (!size)
		return;

	struct text over = text_over(text, size);

	walk_print(&over, (struct position){address, false});
}

int detox_set_argument(struct detox_call *call, int position, long value)
{
	/* First, since reading the request points the arguments at its copies. */
	invocation_request(call);
	if ((unsigned)position >= CALL_ARGUMENTS ||
	    (call->yields_stack && thread_stack_has(thread_self(), (uintptr_t)value)))
		return -EINVAL;
	/*
	 * A pointer into the zone that the program itself passed must not become writable because a handler sets it
	 * again.
	 */
	call->exposes_zone |=
	        memory_overlaps_zone((uintptr_t)value, 1) && (uint64_t)value != call->call->arguments[position];
	call->arguments[position] = (uint64_t)value;
	return 0;
}

int detox_set(struct detox_call *call, const char *name, long value)
{
	return detox_set_argument(call, argument_named(call, name), value);
}

int detox_set_path(struct detox_call *call, int index, const char *path)
{
	const struct path *old = path_of(call, index);
	size_t size = strlen(path) + 1;

	if (!old || old->by_descriptor || old->argument >= CALL_ARGUMENTS || call->copies->request.address.length)
		return -EINVAL;
	if (size > PATH_MAX)
		return -ENAMETOOLONG;
	call->arguments[old->argument] = (uintptr_t)memmove(call->copies->new_paths[index], path, size);
	return 0;
}

long detox_allow(struct detox_call *call)
{
	call->goes_on = true;
	return 0;
}
