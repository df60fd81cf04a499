/* Turns one JSON record into the call that it describes. Every field is checked, since the log is untrusted. */
#include "policy/tools/authoring/log_record.h"

#include "policy/describe/call.h"
#include "policy/tools/tables/names.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/stat.h>

#define LOG_VERSION "1"

/*
 * The bytes of a JSON string, or NULL if the node is not a string. The log writes a byte that is not valid UTF-8 as one
 * of U+EF80 to U+EFFF (EE BE 80 to EE BF BF), which is undone here.
 */
static char *bytes_of(struct workspace *workspace, json_object *node)
{
	const uint8_t *from = (const uint8_t *)json_text(node);
	char *bytes = from ? workspace_take(workspace, strlen(json_text(node)) + 1) : NULL;

	for (char *to = bytes; from && *from; to++) {
		bool is_escape = from[0] == 0xee && (from[1] & 0xfe) == 0xbe && from[2];

		*to = (char)(is_escape ? 0x80 | (from[1] & 1) << 6 | (from[2] & 0x3f) : *from);
		from += is_escape ? 3 : 1;
	}
	return bytes;
}

/* A number, null, or names and numbers joined by bars. What is absent is 0. */
static bool read_integer(struct workspace *workspace, json_object *node, uint64_t *value)
{
	*value = 0;
	if (!node)
		return true;

	const char *text = json_object_get_string(node);
	char *rest = workspace_copy(workspace, text, strlen(text)), *end;
	for (const char *word; (word = strsep(&rest, "|"));) {
		const struct constant *constant = constant_find(word);

		*value |= constant ? (uint64_t)constant->value : strtoull(word, &end, 0);
		if (!constant && (end == word || *end))
			return false;
	}
	return true;
}

static bool read_address(struct workspace *workspace, json_object *node, struct resolved_call *call)
{
	const char *digits = json_text(json_member(node, "bytes"));

	if (!json_object_is_type(node, json_type_object))
		return true;
	if (!digits || strlen(digits) % 2 || strlen(digits) > 2 * sizeof call->address->bytes)
		return false;

	struct address *address = NEW(workspace, struct address);
	for (; *digits; digits += 2) {
		if (!isxdigit((uint8_t)digits[0]) || !isxdigit((uint8_t)digits[1]))
			return false;
		((uint8_t *)&address->bytes)[address->length++] = strtoul((char[]){digits[0], digits[1], 0}, NULL, 16);
	}

	const char *name = bytes_of(workspace, json_member(node, "name")) ?: "";

	if (strlen(name) >= sizeof address->known.host)
		return false;
	if (address_is_inet(address) && call->call != CALL_bind && call->call != CALL_listen) {
		memcpy(address->known.host, name, strlen(name) + 1);
		address->known.is_redirected = json_is(json_member(node, "name_server"), true);
	}
	call->address = address;
	return true;
}

static const char *const *read_argv(struct workspace *workspace, json_object *list)
{
	const char **argv = workspace_take(workspace, (json_count(list) + 1) * sizeof *argv);

	for (size_t i = 0; i < json_count(list); i++)
		argv[i] = bytes_of(workspace, json_object_array_get_idx(list, i));
	return argv;
}

static bool read_arguments(struct workspace *workspace, json_object *object, struct resolved_call *call)
{
	const struct spelling *spelling = call_spelling(call->call);
	bool valid = json_object_is_type(object, json_type_object);

	for (unsigned i = 0; valid && i < spelling->count; i++) {
		json_object *node = json_member(object, spelling_arguments(spelling)[i].name);
		enum value_kind kind = spelling_arguments(spelling)[i].kind;

		if (kind == VALUE_PATH || kind == VALUE_STRING)
			call->strings[i] = bytes_of(workspace, node);
		else if (kind == VALUE_ARGV)
			call->argv = read_argv(workspace, node);
		else if (kind != VALUE_ADDRESS)
			valid = read_integer(workspace, node, &call->arguments[i]);
	}
	return valid && read_address(workspace, json_member(object, "addr"), call) &&
	       read_integer(workspace, json_member(object, "flags"), &call->flags) &&
	       read_integer(workspace, json_member(object, "mode"), &call->mode) &&
	       read_integer(workspace, json_member(object, "resolve"), &call->resolve);
}

static bool read_files(struct workspace *workspace, json_object *list, struct resolved_call *call)
{
	if (json_count(list) > RESOLVED_FILES)
		return false;
	for (size_t i = 0; i < json_count(list); i++) {
		json_object *node = json_object_array_get_idx(list, i);
		const char *type = json_text(json_member(node, "type")) ?: "";
		struct resolved_file *file = &call->files[call->file_count++];

		file->path = bytes_of(workspace, json_member(node, "path"));
		file->exists = !json_is(json_member(node, "exists"), false);
		file->type = strcmp(type, "folder") == 0  ? S_IFDIR
		             : strcmp(type, "link") == 0  ? S_IFLNK
		             : strcmp(type, "block") == 0 ? S_IFBLK
		                                          : S_IFREG;
		if (!file->path || !*file->path || strlen(file->path) >= PATH_MAX)
			return false;
	}
	return true;
}

/* "OBJECT:SYMBOL+0xDISTANCE" or "OBJECT+0xOFFSET"; "?" is no frame. */
static void add_frame(struct workspace *workspace, json_object *node, enum relation relation,
                      struct resolved_call *call)
{
	char *object = bytes_of(workspace, node);

	if (!object || strcmp(object, "?") == 0)
		return;

	char *plus = strrchr(object, '+');
	if (plus && memchr(object, ':', plus - object))
		*plus = '\0';
	((struct resolved_frame *)call->frames)[call->frame_count++] =
	        (struct resolved_frame){relation, object, split_place(object)};
}

static void read_caller(struct workspace *workspace, json_object *root, struct resolved_call *call)
{
	json_object *stack = json_member(root, "stack");

	call->program = bytes_of(workspace, json_member(root, "program")) ?: "";
	call->in_loader = json_is(json_member(root, "loader"), true);
	call->frames = workspace_take(workspace, (json_count(stack) + 2) * sizeof *call->frames);
	add_frame(workspace, json_member(root, "site"), RELATION_AT, call);
	add_frame(workspace, json_member(root, "caller"), RELATION_FROM, call);
	for (size_t i = 0; i < json_count(stack); i++)
		add_frame(workspace, json_object_array_get_idx(stack, i), RELATION_VIA, call);
	call->has_whole_stack = stack && !json_member(root, "stack_cut");
}

static void read_triggers(struct workspace *workspace, json_object *list, struct resolved_call *call)
{
	for (size_t i = 0; i < smaller(json_count(list), TRIGGER_LIMIT); i++)
		call->after[call->after_count++] = bytes_of(workspace, json_object_array_get_idx(list, i)) ?: "";
}

static uint64_t number_of(json_object *root, const char *key, uint64_t absent)
{
	json_object *node = json_member(root, key);

	return node ? json_object_get_uint64(node) : absent;
}

const char *log_record_read(struct workspace *workspace, json_object *root, struct log_record *record)
{
	json_object *version = json_member(root, "version");
	const char *name = json_text(json_member(root, "call"));

	if (version && strcmp(json_object_get_string(version), LOG_VERSION) != 0)
		return "this record has a version that this release cannot read";
	if (!name)
		return "this line is not a record of a call";
	if (strncmp(name, "function:", 9) == 0 || strcmp(name, "rdtsc") == 0)
		return "this record is of a hook, not of a system call";

	const struct call_name *known = call_name_find(name);
	if ((!known || !known->call) && strncmp(name, "syscall_", 8) != 0)
		return "this record names no call that this release knows";
	*record = (struct log_record){
	        .call = {.call = known ? known->call : CALL_UNKNOWN, .user = number_of(root, "uid", UINT32_MAX)},
	        .pid = number_of(root, "pid", 0),
	        .tid = number_of(root, "tid", 0),
	        .parent = number_of(root, "ppid", 0),
	        .capabilities = number_of(root, "capabilities", 0),
	        .catches_reload = json_is(json_member(root, "catches_reload"), true),
	        .result = number_of(root, "result", 0),
	        .verdict = json_text(json_member(root, "verdict")) ?: "",
	        .rule = bytes_of(workspace, json_member(root, "rule")) ?: "",
	        .error = json_text(json_member(root, "error")),
	        .is_traced = json_object_object_get_ex(root, "result", NULL),
	        .is_audited = json_is(json_member(root, "audit"), true),
	        .is_fault = json_member(root, "ordinal"),
	};
	if (!read_arguments(workspace, json_member(root, "args"), &record->call))
		return "this record's arguments are damaged";
	if (!read_files(workspace, json_member(root, "files"), &record->call))
		return "this record's files are damaged";
	record->call.is_datagram = json_is(json_member(root, "datagram"), true);
	read_caller(workspace, root, &record->call);
	read_triggers(workspace, json_member(root, "after"), &record->call);
	return NULL;
}
