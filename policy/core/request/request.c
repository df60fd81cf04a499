/* Reads a call into a request as its row says, and points the call at the copies that were made. */
#include "policy/core/request/readers.h"

#include <errno.h>
#include <string.h>

void act_fill(struct act *act, enum call_id call, const uint64_t *arguments)
{
	const struct spelling *spelling = &spelling_table[call];
	const struct call_row *row = &call_rows[call];

	*act = (struct act){.operation = spelling->operation};
	for (unsigned i = 0; i < spelling->count; i++) {
		const struct parameter *parameter = &spelling_arguments(spelling)[i];
		if (parameter->field != NO_FIELD)
			act->fields[parameter->field] = parameter_value(parameter, arguments[i]);
	}
	for (unsigned i = 0; i < row->fixed_count; i++) {
		const struct fixed_field *fixed = &fixed_fields[row->first_fixed + i];
		act->fields[fixed->field] = (uint64_t)(int64_t)fixed->value;
	}
}

/* The error that the kernel gives this call for a string that is too long. */
static int string_too_long(const struct request *request)
{
	switch (request->acts[0].operation) {
	case OP_symlink:
	case OP_mq_open:
	case OP_mq_unlink:
		return -ENAMETOOLONG;
	default:
		/* Of the calls with a string, only mount and those on extended attributes also reach a file. */
		return request->call != CALL_mount && operation_access(request->acts[0].operation) ? -ERANGE : -EINVAL;
	}
}

/* A null string is left out: some calls take one, and the kernel refuses it for the others. */
static int read_strings(struct request *request, unsigned arguments)
{
	for (; arguments; arguments &= arguments - 1) {
		unsigned index = (unsigned)__builtin_ctz(arguments);
		if (!request->arguments[index])
			continue;
		struct request_string *string = &request->strings[request->string_count];
		long length = request->task->read_string(request->task, string->bytes, request->arguments[index],
		                                         sizeof string->bytes);
		if (length < 0)
			return length == -ENAMETOOLONG ? string_too_long(request) : (int)length;
		string->argument = index;
		string->field = spelling_arguments(&spelling_table[request->call])[index].field;
		request->string_count++;
	}
	return 0;
}

int request_read(struct request *request, const struct task *task, enum call_id call, const uint64_t *arguments,
                 unsigned needs)
{
	const struct call_row *row = &call_rows[call];

	request->task = task;
	request->call = call;
	for (unsigned i = 0; i < CALL_ARGUMENTS; i++)
		request->arguments[i] = arguments[i];
	/* What openat2 does to its path depends on its open_how. */
	request->needs = needs & NEED_PATHS ? needs | NEED_STRUCTS : needs;
	request->has_struct = false;
	request->empty_argument = NO_FIELD;
	request->address.length = 0;
	request->address.known.is_redirected = false;
	request->address.known.host[0] = '\0';
	request->argv = NULL;
	request->path_count = 0;
	request->string_count = 0;
	request->act_count = 1;
	act_fill(&request->acts[0], call, arguments);
	request->acts[0].hidden = row->hidden;

	int error = request_read_fields(request);
	if (!error && row->strings && needs & NEED_STRINGS)
		error = read_strings(request, row->strings);
	if (!error && row->path_count)
		error = request_read_paths(request);
	return error;
}

static void use_address(struct request *request, uint64_t arguments[CALL_ARGUMENTS])
{
	struct address *address = &request->address;
	if (request->call == CALL_sendmsg && request->has_struct) {
		request->message.msg_name = address->length ? &address->bytes : NULL;
		request->message.msg_namelen = address->length;
		arguments[1] = (uintptr_t)&request->message;
	} else if (request->call == CALL_sendto && address->length) {
		arguments[4] = (uintptr_t)&address->bytes;
	} else if ((request->call == CALL_connect || request->call == CALL_bind) && address->length) {
		arguments[1] = (uintptr_t)&address->bytes;
	}
}

void request_use_copies(struct request *request, uint64_t arguments[CALL_ARGUMENTS])
{
	for (unsigned i = 0; i < request->string_count; i++)
		arguments[request->strings[i].argument] = (uintptr_t)request->strings[i].bytes;
	for (unsigned i = 0; i < request->path_count; i++) {
		const struct path *path = &request->paths[i];
		if (path->argument != NO_FIELD && request->arguments[path->argument])
			arguments[path->argument] = (uintptr_t)path->given;
	}
	if (request->empty_argument != NO_FIELD && request->arguments[request->empty_argument])
		arguments[request->empty_argument] = (uintptr_t) "";

	size_t size = call_rows[request->call].struct_size;
	if (size && request->has_struct) {
		unsigned last = spelling_table[request->call].count - 1;
		arguments[last - 1] = (uintptr_t)request->words;
		arguments[last] = smaller(request->arguments[last], size);
	}
	use_address(request, arguments);
}
