#include "policy/tools/compile/hosts.h"

#include "policy/tools/compile/values.h"

#include <arpa/inet.h>
#include <ctype.h>

#define LABEL_LIMIT 63
#define STAND_IN_ADDRESS 0xcb0071feU /* 203.0.113.254, which is reserved for documentation */

const char *host_name_normalize(char *name, bool may_be_wildcard)
{
	size_t length = strlen(name);

	if (length > 1 && name[length - 1] == '.')
		name[--length] = '\0';
	for (char *at = name; *at; at++)
		*at = (char)tolower((uint8_t)*at);
	if (length >= HOST_NAME_SIZE)
		return "it has more than 253 characters";
	if (inet_pton(AF_INET6, name, &(struct in6_addr){0}) == 1)
		return "an address goes in inet(...)";
	for (const char *label = name + (may_be_wildcard && strncmp(name, "*.", 2) == 0 ? 2 : 0);; label++) {
		size_t size = strspn(label, "abcdefghijklmnopqrstuvwxyz0123456789-_");
		bool is_number = size && strspn(label, "0123456789") == size;

		label += size;
		if (*label == '*')
			return may_be_wildcard ? "a wildcard is written *.DOMAIN" : "a call names one host";
		if (*label == ':' || *label == '/')
			return "write only the name, and a port after a comma";
		if (*label && *label != '.')
			return "a name has only letters, digits, '-', '_' and dots; write others in their xn-- form";
		if (!size || size > LABEL_LIMIT)
			return "each part between dots has 1 to 63 characters";
		if (!*label)
			return is_number ? "an address goes in inet(...)" : NULL;
	}
}

char *read_host_name(struct compiler *compiler, struct term *term, bool may_be_wildcard)
{
	const char *given = value_string(compiler, term);
	char *name = given ? workspace_copy(&compiler->workspace, given, strlen(given)) : NULL;
	const char *fault = name ? host_name_normalize(name, may_be_wildcard) : NULL;

	if (fault)
		ERROR(compiler, term, "'%.60s' is not a host name: %s", given, fault);
	return fault ? NULL : name;
}

enum {
	HOST_PLAIN = 1,
	HOST_NEGATED = 2,
};

static unsigned find_hosts(const struct term *term, bool negated)
{
	unsigned found = 0;

	for (; term; term = term->next)
		if (term_is(term, TERM_FORM, "host"))
			found |= negated ? HOST_NEGATED : HOST_PLAIN;
		else
			found |= find_hosts(term->children, negated != term_is(term, TERM_FORM, "not"));
	return found;
}

void imply_lookups(struct compiler *compiler, const struct statement *rule)
{
	unsigned found = find_hosts(rule->subjects, false);

	if (!found)
		return;

	const struct term *action = rule->value, *include = compiler->include;
	bool permits = term_is(action, TERM_NAME, "allow") || term_is(action, TERM_NAME, "log") ||
	               term_is(action, TERM_FORM, "handler");

	compiler->include = NULL;
	compiler->names_hosts = true;
	compile_shipped(compiler, "<host-caches>", ORIGIN_POLICY);
	if (found & (permits ? HOST_PLAIN : HOST_NEGATED)) {
		compiler->permits_hosts = true;
		compile_shipped(compiler, "<host-resolver>", ORIGIN_POLICY);
	}
	compiler->include = include;
}

struct address address_for_host(const char *name, uint16_t port)
{
	struct sockaddr_in four = {AF_INET, htons(port), {htonl(STAND_IN_ADDRESS)}, {0}};
	struct address address = {.length = sizeof four};

	memcpy(&address.bytes, &four, sizeof four);
	snprintf(address.known.host, sizeof address.known.host, "%s", name);
	return address;
}
