/* A record as a line of JSON. Logs outlive releases: add keys freely, but raise LOG_VERSION to change one. */
#include "policy/core/tables/rows.h"
#include "policy/describe/call.h"
#include "policy/describe/families.h"
#include "policy/describe/verdict.h"
#include "sandboxd/records/json.h"
#include "sandboxd/records/record.h"

#include <sys/stat.h>

#define LOG_VERSION 1
#define EXACT_INTEGER_LIMIT (1L << 53) /* many readers hold a number in a double */

static void put_key(struct text *text, const char *key)
{
	text_format(text, "%s\"%s\":", text->bytes[text->length - 1] == '{' ? "" : ",", key);
}

/* Writes record->piece as a JSON string, and empties it. */
static void put_piece(struct text *text, const char *key, struct record *record)
{
	put_key(text, key);
	json_bytes(text, record->piece.bytes, record->piece.length);
	record->piece = text_over(record->piece.bytes, record->piece.size);
}

static void put_integer(struct text *text, const struct parameter *parameter, enum constant_family family,
                        uint64_t bits)
{
	int64_t value = (int64_t)bits;
	bool is_pointer = parameter->kind != VALUE_INTEGER && parameter->kind != VALUE_FD;
	bool is_exact = value < EXACT_INTEGER_LIMIT && value > (parameter->is_signed ? -EXACT_INTEGER_LIMIT : -1);

	if (is_pointer && !value) {
		text_string(text, "null");
	} else if (family_table[family].style != STYLE_VALUES || family_name(family, value)) {
		text_char(text, '"');
		family_print(text, family, value);
		text_char(text, '"');
	} else if (is_pointer || !is_exact) {
		text_format(text, "\"0x%lx\"", bits);
	} else {
		text_format(text, "%ld", value);
	}
}

static void put_address(struct text *text, const struct address *address)
{
	size_t length = 0;
	bool is_abstract = false;
	const char *name = address_unix_name(address, &length, &is_abstract);

	text_string(text, "{\"family\":\"");
	family_print(text, FAMILY_ADDRESS, address->bytes.ss_family);
	text_char(text, '"');
	if (address_is_inet(address)) {
		text_string(text, ",\"host\":\"");
		address_print_host(text, address);
		text_format(text, "\",\"port\":%u", address_port(address));
		if (address->known.host[0]) {
			put_key(text, "name");
			json_string(text, address->known.host);
		}
		text_string(text, address->known.is_redirected ? ",\"name_server\":true" : "");
	} else if (name) {
		put_key(text, is_abstract ? "abstract" : "path");
		json_bytes(text, name, length);
	}
	text_string(text, ",\"bytes\":\"");
	for (size_t i = 0; i < address->length; i++)
		text_format(text, "%02x", ((const uint8_t *)&address->bytes)[i]);
	text_string(text, "\"}");
}

static void put_argv(struct text *text, const char *const *argv)
{
	text_char(text, '[');
	for (size_t i = 0; argv[i]; i++) {
		text_string(text, i ? "," : "");
		json_string(text, argv[i]);
	}
	text_char(text, ']');
}

/* What the call passes in memory, or implies, under the names that the older calls of the same operation give it. */
static void put_indirect_arguments(struct text *text, const struct request *request)
{
	const struct act *act = &request->acts[0];
	const struct operation *operation = operation_info(act->operation);
	for (unsigned i = 0; request->has_struct && i < operation->count; i++) {
		if (call_rows[request->call].copied & 1U << i) {
			put_key(text, operation_fields(operation)[i].name);
			put_integer(text, &operation_fields(operation)[i], operation_fields(operation)[i].family,
			            act->fields[i]);
		}
	}
	if (request->has_struct && request->call == CALL_openat2) {
		put_key(text, "resolve");
		put_integer(text, &operation_fields(operation)[FIELD_open_flags], FAMILY_RESOLVE, request->how.resolve);
	}
	if (request->address.length && (act->operation == OP_sendmsg || act->operation == OP_listen)) {
		put_key(text, "addr");
		put_address(text, &request->address);
	}
}

static void put_arguments(struct text *text, const struct request *request)
{
	text_string(text, ",\"args\":{");
	for (unsigned i = 0; i < call_spelling(request->call)->count; i++) {
		struct argument argument = request_argument(request, i);
		if (argument.unused)
			continue;
		put_key(text, argument.parameter->name);
		if (argument.string)
			json_string(text, argument.string);
		else if (argument.address)
			put_address(text, argument.address);
		else if (argument.argv)
			put_argv(text, argument.argv);
		else
			put_integer(text, argument.parameter, argument.family, argument.value);
	}
	put_indirect_arguments(text, request);
	text_char(text, '}');
}

static void put_file(struct text *text, const struct path *path)
{
	static const char kinds[][8] = {"read", "write", "exec", "lookup"}; /* by their bits in enum access */
	text_string(text, "{\"path\":");
	json_bytes(text, path->resolved, path->length);
	text_string(text, ",\"access\":[");
	for (unsigned bits = path->access; bits; bits &= bits - 1)
		text_format(text, "%s\"%s\"", bits == path->access ? "" : ",", kinds[__builtin_ctz(bits)]);
	text_format(text, "],\"exists\":%s", path->state == PATH_MISSING ? "false" : "true");
	if (path->state == PATH_EXISTS && (S_ISDIR(path->type) || S_ISLNK(path->type) || S_ISBLK(path->type)))
		text_format(text, ",\"type\":\"%s\"",
		            S_ISDIR(path->type)   ? "folder"
		            : S_ISLNK(path->type) ? "link"
		                                  : "block");
	text_char(text, '}');
}

static void put_files(struct text *text, const struct request *request)
{
	const char *separator = "";
	text_string(text, ",\"files\":[");
	for (unsigned i = 0; i < request->path_count; i++) {
		if (request->paths[i].state == PATH_NAMED)
			continue;
		text_string(text, separator);
		put_file(text, &request->paths[i]);
		separator = ",";
	}
	text_char(text, ']');
}

void record_print_suggestion(struct text *text, const struct record *record)
{
	for (unsigned i = 0; record->call->id != CALL_UNKNOWN && i < record->request->act_count; i++) {
		text_string(text, i ? "\n" : "");
		request_suggest(text, record->request, &record->request->acts[i]);
	}
}

static void put_triggers(struct text *text, const struct record *record)
{
	for (unsigned bits = record->fired; bits; bits &= bits - 1) {
		text_string(text, bits == record->fired ? ",\"after\":[" : ",");
		json_string(text, trigger_text(record->settings->policy, __builtin_ctz(bits)));
	}
	text_string(text, record->fired ? "]" : "");
}

static void put_observations(struct text *text, const struct record *record)
{
	if (record->observed.parent)
		text_format(text, ",\"ppid\":%d", record->observed.parent);
	if (record->observed.catches_reload)
		text_string(text, ",\"catches_reload\":true");
	if (record->observed.capabilities)
		text_format(text, ",\"capabilities\":%lu", record->observed.capabilities);
}

void record_print_json(struct text *text, struct record *record)
{
	const struct record_source *source = &record->source;

	text_format(text, "{\"version\":%d,\"time\":", LOG_VERSION);
	json_time(text, (uint64_t)source->time.tv_sec, (uint64_t)source->time.tv_nsec);
	text_format(text, ",\"pid\":%d,\"tid\":%d,\"uid\":%u,\"program\":", source->process, source->thread,
	            source->user);
	json_string(text, source->program);

	record_print_call_name(&record->piece, record->call);
	put_piece(text, "call", record);
	put_arguments(text, record->request);
	if (record->is_argv_cut)
		text_string(text, ",\"argv_cut\":true");
	if (record->is_datagram)
		text_string(text, ",\"datagram\":true");
	put_files(text, record->request);

	record_print_action(&record->piece, record->verdict);
	put_piece(text, "verdict", record);
	policy_print_rule(&record->piece, record->settings->policy, record->verdict);
	put_piece(text, "rule", record);
	policy_print_reason(&record->piece, record->settings->policy, record->verdict);
	put_piece(text, "reason", record);
	text_string(&record->piece, record->source.site);
	put_piece(text, "site", record);
	text_string(&record->piece, record->source.caller);
	put_piece(text, "caller", record);
	if (record->source.in_loader)
		text_string(text, ",\"loader\":true");
	if (record->is_audited)
		text_string(text, ",\"audit\":true");
	put_triggers(text, record);
	put_observations(text, record);
	if (record->ordinal)
		text_format(text, ",\"ordinal\":%lu,\"seed\":\"%lu\"", record->ordinal, record->settings->seed);
	if (record->dropped || record->lost)
		text_format(text, ",\"dropped\":%lu", (uint64_t)record->dropped + record->lost);
	if (record->lost)
		text_format(text, ",\"lost\":%u", record->lost);
	if (record->size_limit)
		text_format(text, ",\"size_limit\":%lu", *record->size_limit);
	record_print_suggestion(&record->piece, record);
	put_piece(text, "suggest", record);
	text_string(text, "}\n");
}
