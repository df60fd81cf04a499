/* Prints a system call and its arguments, for messages and logs. Freestanding. */
#include "policy/describe/call.h"
#include "policy/core/request/kernel_flags.h"
#include "policy/describe/families.h"

#include <string.h>

enum constant_family act_family(const struct act *act, const struct parameter *parameter)
{
	if (parameter->family == FAMILY_PROTOCOL) {
		uint64_t domain = act->fields[FIELD_socket_domain];
		if (domain == AF_NETLINK)
			return FAMILY_NETLINK;
		return domain == AF_INET || domain == AF_INET6 ? FAMILY_PROTOCOL : FAMILY_NONE;
	}
	bool has_option = act->operation == OP_setsockopt || act->operation == OP_getsockopt;
	if (has_option && parameter->field == FIELD_setsockopt_option &&
	    act->fields[FIELD_setsockopt_level] == SOL_SOCKET)
		return FAMILY_SOCKET_OPTION;
	return parameter->family;
}

static const char *copied_string(const struct request *request, unsigned index)
{
	if (!request->arguments[index])
		return NULL;
	for (unsigned i = 0; i < request->path_count; i++) {
		if (request->paths[i].argument == index)
			return request->paths[i].given;
	}
	for (unsigned i = 0; i < request->string_count; i++) {
		if (request->strings[i].argument == index)
			return request->strings[i].bytes;
	}
	return request->empty_argument == index ? "" : NULL;
}

struct argument act_argument(const struct act *act, enum call_id call, const uint64_t *arguments, unsigned index)
{
	const struct parameter *parameter = &spelling_arguments(call_spelling(call))[index];
	return (struct argument){
	        .parameter = parameter,
	        .value = parameter_value(parameter, arguments[index]),
	        .family = act_family(act, parameter),
	        .unused = act->operation == OP_open && parameter->field == FIELD_open_mode &&
	                  !(act->fields[FIELD_open_flags] & OPEN_CREATES),
	};
}

struct argument request_argument(const struct request *request, unsigned index)
{
	struct argument argument = act_argument(&request->acts[0], request->call, request->arguments, index);
	enum value_kind kind = argument.parameter->kind;

	argument.string = copied_string(request, index);
	argument.address = kind == VALUE_ADDRESS && request->address.length ? &request->address : NULL;
	argument.argv = kind == VALUE_ARGV ? request->argv : NULL;
	return argument;
}

static void print_string(struct text *text, const char *string)
{
	text_char(text, '"');
	text_escaped(text, string, strlen(string));
	text_char(text, '"');
}

static void print_argv(struct text *text, const char *const *argv)
{
	text_char(text, '[');
	for (size_t i = 0; argv[i]; i++) {
		text_string(text, i ? ", " : "");
		print_string(text, argv[i]);
	}
	text_char(text, ']');
}

static void print_member(struct text *text, const char *opening, enum constant_family family, uint64_t value)
{
	text_string(text, opening);
	family_print(text, family, (int64_t)value);
}

void open_how_print(struct text *text, const struct open_how *how)
{
	print_member(text, "{flags=", FAMILY_OPEN, how->flags);
	if (how->mode || how->flags & OPEN_CREATES)
		print_member(text, ", mode=", FAMILY_MODE, how->mode);
	print_member(text, ", resolve=", FAMILY_RESOLVE, how->resolve);
	text_char(text, '}');
}

/* Returns false unless the argument points to a structure that the request has copied. */
static bool print_struct(struct text *text, const struct request *request, unsigned index)
{
	if (!request->has_struct)
		return false;
	if (request->call == CALL_openat2 && index == 2) {
		open_how_print(text, &request->how);
		return true;
	}
	if (request->call == CALL_clone3 && index == 0) {
		print_member(text, "{flags=", FAMILY_CLONE, request->acts[0].fields[FIELD_clone_flags]);
	} else if (request->acts[0].operation == OP_sendmsg && index == 1) {
		text_string(text, "{msg_name=");
		if (request->address.length)
			address_print(text, &request->address);
		else
			text_string(text, "NULL");
		text_format(text, ", msg_iovlen=%zu", (size_t)request->message.msg_iovlen);
	} else {
		return false;
	}
	text_char(text, '}');
	return true;
}

void argument_print_number(struct text *text, const struct argument *argument)
{
	bool is_pointer = argument->parameter->kind != VALUE_INTEGER && argument->parameter->kind != VALUE_FD;
	if (is_pointer && !argument->value)
		text_string(text, "NULL");
	else if (argument->family || argument->parameter->is_signed)
		family_print(text, argument->family, (int64_t)argument->value);
	else if (is_pointer || argument->value > UINT32_MAX)
		text_format(text, "0x%lx", argument->value);
	else
		text_decimal(text, (int64_t)argument->value);
}

void request_print_argument(struct text *text, const struct request *request, unsigned index)
{
	struct argument argument = request_argument(request, index);
	if (argument.string)
		print_string(text, argument.string);
	else if (argument.address)
		address_print(text, argument.address);
	else if (argument.argv)
		print_argv(text, argument.argv);
	else if (!print_struct(text, request, index))
		argument_print_number(text, &argument);
}

void request_print(struct text *text, const struct request *request)
{
	const struct spelling *spelling = call_spelling(request->call);
	const char *separator = "";

	if (address_is_lookup(&request->address)) {
		text_string(text, "the look-up of ");
		print_string(text, request->address.known.host);
		return;
	}
	text_format(text, "%s(", spelling->name);
	for (unsigned i = 0; i < spelling->count; i++) {
		struct argument argument = request_argument(request, i);
		if (argument.unused || (argument.family == FAMILY_DIRECTORY && (int)argument.value == AT_FDCWD))
			continue;
		text_string(text, separator);
		request_print_argument(text, request, i);
		separator = ", ";
	}
	text_char(text, ')');
}
