/*
 * The rule that would allow a request. It states what tells one use of a call from another and stays the same from run
 * to run: files, strings, addresses and named values. Descriptors, pointers, sizes and PIDs are left open.
 */
#include "policy/request/print.h"
#include "policy/request/steps.h"
#include "policy/tables/families.h"

#include <string.h>

void print_literal(struct text *text, const char *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (bytes[i] == '*' || bytes[i] == '$')
			text_char(text, '\\');
		text_escaped(text, &bytes[i], 1);
	}
}

static void print_pattern(struct text *text, const char *prefix, const char *bytes, size_t length)
{
	text_format(text, "\"%s", prefix);
	print_literal(text, bytes, length);
	text_char(text, '"');
}

/* A pipe or a socket behind a descriptor has no path that a pattern could name. */
static bool has_name(const struct path *path)
{
	return path->state != PATH_NAMED && path->resolved[0] == '/';
}

static void suggest_path(struct text *text, const struct request *request, unsigned field)
{
	for (unsigned i = 0; i < request->path_count; i++) {
		const struct path *path = &request->paths[i];
		if (path->field == field && has_name(path))
			print_pattern(text, "", path->resolved, path->length);
	}
}

static void suggest_string(struct text *text, const struct request *request, unsigned field)
{
	for (unsigned i = 0; i < request->string_count; i++) {
		const struct request_string *string = &request->strings[i];
		if (string->field == field && string->bytes[0])
			print_pattern(text, "", string->bytes, strlen(string->bytes));
	}
}

static void suggest_address(struct text *text, const struct request *request)
{
	const struct address *address = &request->address;
	size_t length = 0;
	bool is_abstract = false;
	const char *name = address_unix_name(address, &length, &is_abstract);

	if (address->length < sizeof address->bytes.ss_family)
		return;
	if (address_is_inet(address)) {
		text_string(text, "inet(\"");
		address_print_host(text, address);
		text_format(text, "\", %u", address_port(address));
	} else if (is_abstract && !memchr(name, '\0', length)) {
		text_string(text, "unix(");
		print_pattern(text, "@", name, length);
	} else if (request->path_count && has_name(&request->paths[0])) {
		text_string(text, "unix(");
		print_pattern(text, "", request->paths[0].resolved, request->paths[0].length);
	} else {
		text_string(text, "family(");
		family_print(text, FAMILY_ADDRESS, address->bytes.ss_family);
	}
	text_char(text, ')');
}

static void suggest_integer(struct text *text, const struct act *act, const struct parameter *parameter)
{
	enum constant_family family = act_family(act, parameter);
	uint64_t value = act->fields[parameter->field];

	/* Exact flags ignore the bits that are taken out here. */
	if (family == FAMILY_OPEN)
		value &= ~(uint64_t)(O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	else if (family == FAMILY_SOCKET_TYPE)
		value &= ~(uint64_t)(SOCK_CLOEXEC | SOCK_NONBLOCK);

	if (act->operation == OP_open && family == FAMILY_MODE)
		return;
	if (act->operation == OP_open && !(value & (O_ACCMODE | O_TRUNC | O_PATH | OPEN_CREATES)))
		text_string(text, "readonly");
	else if (family || parameter->family)
		family_print(text, family, (int64_t)value);
}

/* Writes nothing for an argument that is left open. */
static void suggest_argument(struct text *text, const struct request *request, const struct act *act,
                             const struct parameter *parameter)
{
	if (parameter->kind == VALUE_PATH)
		suggest_path(text, request, parameter->field);
	else if (parameter->kind == VALUE_STRING)
		suggest_string(text, request, parameter->field);
	else if (parameter->kind == VALUE_ADDRESS)
		suggest_address(text, request);
	else if (parameter->kind == VALUE_INTEGER && parameter->field != NO_FIELD)
		suggest_integer(text, act, parameter);
}

void request_suggest(struct text *text, const struct request *request, const struct act *act)
{
	const struct spelling *spelling = call_spelling(operation_info(act->operation)->classic);

	text_format(text, "%s(", spelling->name);
	size_t end = text->length;
	for (unsigned i = 0; i < spelling->count; i++) {
		text_string(text, i ? ", " : "");
		size_t start = text->length;
		suggest_argument(text, request, act, &spelling_arguments(spelling)[i]);
		if (text->length > start)
			end = text->length;
		else
			text_char(text, '*');
	}
	/* Missing trailing arguments match anything. */
	text->length = end;
	text_string(text, "):allow");
}
