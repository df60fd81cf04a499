/*
 * Writes the rule that would allow a request. The rule states what tells one use of a call from another and stays the
 * same from run to run: files, strings, addresses and named values. Descriptors, pointers, sizes and PIDs become
 * wildcards, and so do the parts of a path that the kernel or mkstemp() chose.
 */
#include "policy/core/request/kernel_flags.h"
#include "policy/describe/call.h"
#include "policy/describe/families.h"

#include <string.h>

#define RANDOM_LENGTH 6   /* the shortest random part of a temporary name */
#define AUTOBIND_LENGTH 5 /* of an abstract name that the kernel makes up */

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

static bool is_digit(char byte)
{
	return byte >= '0' && byte <= '9';
}

static bool is_hex_digit(char byte)
{
	return is_digit(byte) || (byte >= 'a' && byte <= 'f');
}

static bool is_word_byte(char byte)
{
	return is_digit(byte) || byte == '_' || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

static size_t span(const char *bytes, size_t length, bool (*belongs)(char))
{
	size_t count = 0;

	while (count < length && belongs(bytes[count]))
		count++;
	return count;
}

/* Whether the path's first `length` bytes start, or end, with these. */
static bool starts_with(const struct path *path, size_t length, const char *start)
{
	return length >= strlen(start) && memcmp(path->resolved, start, strlen(start)) == 0;
}

static bool ends_with(const struct path *path, size_t length, const char *end)
{
	return length >= strlen(end) && memcmp(path->resolved + length - strlen(end), end, strlen(end)) == 0;
}

/*
 * The length of the PID, TID, descriptor or terminal number at offset `at`, or 0 if none is there. PID 1 and
 * descriptors 0 to 2 do not count, since they are the same in every run.
 */
static size_t kernel_number(const struct path *path, size_t at)
{
	size_t length = span(path->resolved + at, path->length - at, is_digit);
	bool is_one_digit = length == 1;

	if (!length || (at + length < path->length && path->resolved[at + length] != '/'))
		return 0;
	if (!starts_with(path, at, "/proc/"))
		return at == strlen("/dev/pts/") && starts_with(path, at, "/dev/pts/") ? length : 0;
	if (at == strlen("/proc/"))
		return is_one_digit && path->resolved[at] == '1' ? 0 : length;
	if (ends_with(path, at, "/fd/") || ends_with(path, at, "/fdinfo/"))
		return is_one_digit && path->resolved[at] <= '2' ? 0 : length;
	return ends_with(path, at, "/task/") ? length : 0;
}

/*
 * The offset of the path's last component, if the call creates it in a temporary directory as mkstemp() or mkdtemp()
 * would; otherwise 0.
 */
static size_t temporary_name(const struct act *act, const struct path *path)
{
	static const char directories[][10] = {"/tmp/", "/var/tmp/", "/dev/shm/"};
	bool is_private = act->operation == OP_open
	                          ? act->fields[FIELD_open_flags] & O_EXCL && act->fields[FIELD_open_mode] == 0600
	                          : act->operation == OP_mkdir && act->fields[FIELD_mkdir_mode] == 0700;

	for (size_t i = 0; is_private && i < COUNT(directories); i++) {
		size_t name = strlen(directories[i]);

		if (starts_with(path, path->length, directories[i]) &&
		    !memchr(path->resolved + name, '/', path->length - name))
			return name;
	}
	return 0;
}

/* Writes a regular expression, since a wildcard would take in other names too. Writes nothing if no part varies. */
static bool print_varying(struct text *text, const struct act *act, const struct path *path)
{
	size_t start = text->length, name = temporary_name(act, path);
	bool varies = false;

	if (!name && !starts_with(path, path->length, "/proc/") && !starts_with(path, path->length, "/dev/pts/"))
		return false;
	text_string(text, "re\"^");
	for (size_t at = 0, length; at < path->length; at += larger(length, 1)) {
		char byte = path->resolved[at];
		bool is_number = kernel_number(path, at);

		length = span(path->resolved + at, path->length - at, is_word_byte);
		bool is_random = name && at >= name && length >= RANDOM_LENGTH;
		varies |= is_number || is_random;
		if (is_number || is_random)
			text_format(text, is_number ? "[0-9]+" : "\\w{%zu}", length);
		else if (length || byte == '/' || byte == '-')
			text_bytes(text, path->resolved + at, larger(length, 1));
		else
			text_format(text, byte == '.' ? "\\%c" : "\\x%02x", (uint8_t)byte);
	}
	text_string(text, "$\"");
	text->length = varies ? text->length : start;
	text->bytes[text->length] = '\0';
	return varies;
}

static void suggest_path(struct text *text, const struct request *request, const struct act *act, unsigned field)
{
	for (unsigned i = 0; i < request->path_count; i++) {
		const struct path *path = &request->paths[i];
		if (path->field == field && has_name(path) && !print_varying(text, act, path))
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
	if (address_host_name(address)) {
		text_format(text, "host(\"%s\"", address->known.host);
		if (!address_is_lookup(address))
			text_format(text, ", %u", address_port(address));
	} else if (address_is_inet(address)) {
		text_string(text, "inet(\"");
		address_print_host(text, address);
		text_format(text, "\", %u", address_port(address));
	} else if (is_abstract && length == AUTOBIND_LENGTH && span(name, length, is_hex_digit) == length) {
		text_string(text, "unix(re\"^@[0-9a-f]{5}$\"");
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

	/* A rule with exact flags ignores these bits, so the suggestion leaves them out. */
	if (family == FAMILY_OPEN)
		value &= ~(uint64_t)(O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	else if (family == FAMILY_SOCKET_TYPE)
		value &= ~(uint64_t)(SOCK_CLOEXEC | SOCK_NONBLOCK);

	if (act->operation == OP_open && family == FAMILY_MODE)
		return;
	/* A negative clock holds a PID, a TID or a descriptor. */
	if (family == FAMILY_CLOCK && (int64_t)value < 0)
		return;
	if (act->operation == OP_open && !(value & (O_ACCMODE | O_TRUNC | O_PATH | OPEN_CREATES)))
		text_string(text, "readonly");
	else if (family || parameter->family)
		family_print(text, family, (int64_t)value);
}

/* Writes nothing for an argument that the rule should not test. */
static void suggest_argument(struct text *text, const struct request *request, const struct act *act,
                             const struct parameter *parameter)
{
	if (parameter->kind == VALUE_PATH)
		suggest_path(text, request, act, parameter->field);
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
