/* Finds the --net or --listen that would allow a call on a socket, or a look-up. */
#include "policy/core/eval/host_names.h"
#include "policy/core/eval/image.h"
#include "policy/describe/call.h"
#include "sandboxd/records/hint_draft.h"

#include <netinet/in.h>
#include <string.h>
#include <unistd.h>

#define ENDPOINT_SIZE (HOST_NAME_SIZE + 8)

static void set_option(struct hint_draft *draft, const char *option, const char *value, size_t length)
{
	text_format(&draft->option, "%s ", option);
	print_shell_word(&draft->option, value, length);
}

/* The program chooses the name, and `--net any` would open the whole network. */
static void print_name(struct text *text, const char *name)
{
	text_format(text, "%s%s", name, strcmp(name, "any") == 0 ? "." : "");
}

static enum advice advise_on_lookup(struct hint_draft *draft, const char *name)
{
	char buffer[ENDPOINT_SIZE];
	struct text host = TEXT_OVER(buffer);

	hint_set_deed(draft, "look up", name, strlen(name));
	if (!is_plain_host_name(name))
		return ADVICE_NONE;
	print_name(&host, name);
	set_option(draft, "--net", host.bytes, host.length);
	return ADVICE_OPTION;
}

static void print_endpoint(struct text *text, const struct address *address)
{
	bool has_brackets = address->bytes.ss_family == AF_INET6;

	if (address_host_name(address)) {
		print_name(text, address->known.host);
	} else {
		text_string(text, has_brackets ? "[" : "");
		address_print_host(text, address);
		text_string(text, has_brackets ? "]" : "");
	}
	text_format(text, ":%u", address_port(address));
}

static bool is_loopback(const struct address *address)
{
	const struct sockaddr_in *four = (const struct sockaddr_in *)&address->bytes;
	const struct sockaddr_in6 *six = (const struct sockaddr_in6 *)&address->bytes;

	if (address->bytes.ss_family == AF_INET)
		return *(const uint8_t *)&four->sin_addr == IN_LOOPBACKNET;
	return memcmp(&six->sin6_addr, &(struct in6_addr){.s6_addr[15] = 1}, sizeof six->sin6_addr) == 0;
}

/* To sort a name's addresses, a resolver connects a UDP socket to each. Go takes port 9, and of late 53. */
static bool asks_for_route(const struct record *record)
{
	const struct address *address = &record->request->address;
	unsigned port = address_port(address);

	return !port ||
	       (record->is_datagram && address->known.host[0] && (port == 9 || port == 53 || port == UINT16_MAX));
}

static bool fits_wildcard(const struct policy_image *policy, const char *name)
{
	for (uint32_t i = 1; i < policy->sections[SECTION_TESTS].count; i++) {
		const struct test *test = image_test(policy, i);
		const char *pattern = test->kind == TEST_HOST ? image_string(policy, test->operand) : "";

		if (pattern[0] == '*' && host_matches(pattern, name))
			return true;
	}
	return false;
}

static enum advice advise_on_inet(struct hint_draft *draft, enum operation_id operation)
{
	const struct address *address = &draft->record->request->address;
	char buffer[ENDPOINT_SIZE];
	struct text endpoint = TEXT_OVER(buffer);

	print_endpoint(&endpoint, address);
	if (operation == OP_bind) {
		const char *value = is_loopback(address) ? strrchr(buffer, ':') + 1 : buffer;

		hint_set_deed(draft, "listen on", buffer, endpoint.length);
		set_option(draft, "--listen", value, strlen(value));
		return ADVICE_OPTION;
	}
	if (asks_for_route(draft->record))
		return ADVICE_SILENCE;
	hint_set_deed(draft, "connect to", buffer, endpoint.length);
	/* A wildcard leads to no local address, and the option would. The name alone would look harmless. */
	if (address_host_name(address) && fits_wildcard(draft->record->settings->policy, address->known.host)) {
		text_string(&draft->deed, ", whose address is ");
		address_print_host(&draft->deed, address);
	}
	set_option(draft, "--net", buffer, endpoint.length);
	return ADVICE_OPTION;
}

static enum advice advise_on_abstract(struct hint_draft *draft, const struct act *act, const char *name, size_t length)
{
	char word[sizeof(struct sockaddr_storage)] = "@";

	memcpy(word + 1, name, length);
	hint_set_deed(draft, act->operation == OP_bind ? "listen on" : "connect to", word, length + 1);
	if (!length || memchr(name, '\0', length))
		return ADVICE_NONE;
	if (act->operation == OP_bind)
		return advise_rule(draft, act);
	set_option(draft, "--net", word, length + 1);
	return ADVICE_OPTION;
}

static enum advice advise_by_family(struct hint_draft *draft, const struct act *act)
{
	const struct record *record = draft->record;
	enum operation_id operation = act->operation;
	const struct address *address = &record->request->address;
	const struct path *path = record->request->paths;
	size_t length = 0;
	bool is_abstract = false;
	const char *name = address_unix_name(address, &length, &is_abstract);

	if (address_is_lookup(address))
		return advise_on_lookup(draft, address->known.host);
	if (address_is_inet(address))
		return advise_on_inet(draft, operation);
	if (is_abstract)
		return advise_on_abstract(draft, act, name, length);
	if (!name || !record->request->path_count || path->state == PATH_NAMED)
		return ADVICE_NONE;
	if (operation == OP_bind) {
		hint_set_deed(draft, "listen on", path->resolved, path->length);
		return path->state == PATH_MISSING ? advise_rule(draft, act) : ADVICE_SILENCE;
	}
	if (path->type != S_IFSOCK)
		return ADVICE_SILENCE;
	draft->hint->files[0].mode = W_OK;
	memcpy(draft->hint->files[0].path, path->resolved, path->length);
	hint_set_deed(draft, "connect to", path->resolved, path->length);
	set_option(draft, "--net", path->resolved, path->length);
	return ADVICE_OPTION;
}

enum advice advise_on_address(struct hint_draft *draft, const struct act *act)
{
	enum advice advice = advise_by_family(draft, act);

	return advice != ADVICE_SILENCE && hint_blames_option(draft, draft->record->verdict) ? ADVICE_DENIED : advice;
}
