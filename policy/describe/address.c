/* Prints a socket address as strace does, and takes one apart for other printers. Freestanding. */
#include "policy/describe/call.h"
#include "policy/describe/families.h"

#include <netinet/in.h>
#include <string.h>
#include <sys/un.h>

#define IPV6_GROUPS 8
#define LABEL_LIMIT 63

bool address_is_inet(const struct address *address)
{
	/* The kernel takes an IPv6 address without its scope. */
	if (address->length >= offsetof(struct sockaddr_in6, sin6_scope_id) && address->bytes.ss_family == AF_INET6)
		return true;
	return address->length >= sizeof(struct sockaddr_in) && address->bytes.ss_family == AF_INET;
}

unsigned address_port(const struct address *address)
{
	const uint8_t *port = (const uint8_t *)&address->bytes + offsetof(struct sockaddr_in, sin_port);
	return port[0] << 8 | port[1];
}

static void print_ipv4(struct text *text, const uint8_t *bytes)
{
	text_format(text, "%u.%u.%u.%u", bytes[0], bytes[1], bytes[2], bytes[3]);
}

/* As RFC 5952 has it: "::" stands for the first of the longest runs of two or more zero groups. */
static void print_ipv6(struct text *text, const uint8_t *bytes)
{
	unsigned groups[IPV6_GROUPS], gap = IPV6_GROUPS, gap_length = 1;
	for (size_t i = 0, run = 0; i < IPV6_GROUPS; i++) {
		groups[i] = bytes[2 * i] << 8 | bytes[2 * i + 1];
		run = groups[i] ? 0 : run + 1;
		if (run > gap_length) {
			gap = i + 1 - run;
			gap_length = run;
		}
	}
	if (gap == 0 && gap_length == 5 && groups[5] == 0xffff) {
		text_string(text, "::ffff:");
		print_ipv4(text, bytes + 12);
		return;
	}
	for (unsigned i = 0; i < IPV6_GROUPS; i++) {
		if (i == gap)
			text_string(text, "::");
		else if (i < gap || i >= gap + gap_length)
			text_format(text, "%s%x", i && i != gap + gap_length ? ":" : "", groups[i]);
	}
}

void address_print_host(struct text *text, const struct address *address)
{
	const uint8_t *bytes = (const uint8_t *)&address->bytes;
	if (address->bytes.ss_family == AF_INET)
		print_ipv4(text, bytes + offsetof(struct sockaddr_in, sin_addr));
	else
		print_ipv6(text, bytes + offsetof(struct sockaddr_in6, sin6_addr));
}

bool address_is_wildcard(const struct address *address)
{
	char host[64];
	struct text text = TEXT_OVER(host);

	address_print_host(&text, address);
	return strcmp(host, "0.0.0.0") == 0 || strcmp(host, "::") == 0;
}

bool is_plain_host_name(const char *name)
{
	size_t length = 0;
	bool is_number = true;

	for (const char *at = name; at < name + HOST_NAME_SIZE; at++) {
		if (*at && *at != '.') {
			bool is_digit = *at >= '0' && *at <= '9';

			if (!is_digit && (*at < 'a' || *at > 'z') && *at != '_' && (*at != '-' || !length))
				return false;
			is_number &= is_digit;
			length++;
			continue;
		}
		if (!length || length > LABEL_LIMIT || at[-1] == '-')
			return false;
		if (!*at)
			return !is_number;
		length = 0;
		is_number = true;
	}
	return false;
}

const char *address_host_name(const struct address *address)
{
	return address_is_inet(address) && is_plain_host_name(address->known.host) ? address->known.host : NULL;
}

bool address_is_lookup(const struct address *address)
{
	return address->known.is_redirected && address->known.host[0];
}

const char *address_unix_name(const struct address *address, size_t *length, bool *is_abstract)
{
	size_t start = offsetof(struct sockaddr_un, sun_path);
	if (address->length <= start || address->bytes.ss_family != AF_UNIX)
		return NULL;
	const char *name = (const char *)&address->bytes + start;
	*is_abstract = !name[0];
	*length = *is_abstract ? address->length - start - 1 : strnlen(name, address->length - start);
	return name + *is_abstract;
}

static void print_inet(struct text *text, const struct address *address)
{
	bool is_ipv4 = address->bytes.ss_family == AF_INET;
	if (is_ipv4)
		text_format(text, ", sin_port=htons(%u), sin_addr=inet_addr(\"", address_port(address));
	else
		text_format(text, ", sin6_port=htons(%u), inet_pton(AF_INET6, \"", address_port(address));
	address_print_host(text, address);
	text_string(text, is_ipv4 ? "\")" : "\", &sin6_addr)");
	if (address_host_name(address))
		text_format(text, " /* %s */", address->known.host);
}

void address_print(struct text *text, const struct address *address)
{
	size_t length = 0, start = sizeof address->bytes.ss_family;
	bool is_abstract = false;
	const char *name = address_unix_name(address, &length, &is_abstract);

	text_string(text, "{sa_family=");
	family_print(text, FAMILY_ADDRESS, address->bytes.ss_family);
	if (address_is_inet(address)) {
		print_inet(text, address);
	} else if (name) {
		text_string(text, is_abstract ? ", sun_path=@\"" : ", sun_path=\"");
		text_escaped(text, name, length);
		text_char(text, '"');
	} else if (address->length > start) {
		text_string(text, ", sa_data=\"");
		text_escaped(text, (const char *)&address->bytes + start, address->length - start);
		text_char(text, '"');
	}
	text_char(text, '}');
}
