/* Reads the values of --net and --listen, and writes their rules. */
#include "policy/tools/flags/writer.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#define DIGITS "0123456789"
#define LOOPBACK "any(\"127.0.0.0/8\", \"::1\")"
#define NAME_LIMIT 253
#define LABEL_LIMIT 63

struct endpoint {
	char *host;
	const char *port; /* or NULL */
	bool has_brackets;
};

/* The number, or -1 if the text is none or is greater than `most`. */
static long number_up_to(const char *text, long most)
{
	size_t length = strspn(text, DIGITS);
	long value = length && length < 8 && !text[length] ? strtol(text, NULL, 10) : -1;

	return value <= most ? value : -1;
}

/* HOST[:PORT]. An IPv6 network may be [ADDRESS/BITS] or [ADDRESS]/BITS, and needs no brackets if it has no port. */
static struct endpoint split_endpoint(struct writer *writer, const struct flag *flag)
{
	char *text = workspace_copy(&writer->workspace, flag->value, strlen(flag->value));
	char *colon = strchr(text, ':'), *close = strchr(text, ']');
	struct endpoint endpoint = {.host = text, .has_brackets = text[0] == '['};

	if (endpoint.has_brackets) {
		if (!close || (close[1] && close[1] != ':' && close[1] != '/'))
			reject_flag(writer, flag, "an IPv6 address is written [ADDRESS] or [ADDRESS]:PORT");
		memmove(close, close + 1, strlen(close));
		endpoint.host++;
		colon = strchr(close, ':');
	} else if (colon != strrchr(text, ':')) {
		colon = NULL;
	}
	if (colon) {
		*colon = '\0';
		endpoint.port = colon + 1;
	}
	return endpoint;
}

/* What follows the host in inet() or host(). */
static const char *port_argument(struct writer *writer, const struct flag *flag, const char *text)
{
	/* To bind to port 0 asks for any free one. */
	long lowest = flag->kind == FLAG_NET, port = text ? number_up_to(text, UINT16_MAX) : lowest;

	if (port < lowest)
		reject_flag(writer, flag,
		            workspace_format(&writer->workspace, "a port is a number from %ld to 65535", lowest));
	return text ? workspace_format(&writer->workspace, ", %ld", port) : "";
}

/* Whether the host is an address or a CIDR. Text that can be nothing else, and is neither, is rejected. */
static bool is_network(struct writer *writer, const struct flag *flag, struct endpoint endpoint)
{
	const char *slash = strchrnul(endpoint.host, '/');
	const char *address = workspace_copy(&writer->workspace, endpoint.host, slash - endpoint.host);
	bool is_ipv6 = endpoint.has_brackets || strchr(address, ':');
	struct in6_addr bytes;

	if (!is_ipv6 && (!*address || address[strspn(address, DIGITS ".")]))
		return false;
	if (inet_pton(is_ipv6 ? AF_INET6 : AF_INET, address, &bytes) != 1)
		reject_flag(writer, flag,
		            is_ipv6 ? "this is not an IPv6 address; one with a port is written [ADDRESS]:PORT"
		                    : "this is not an IPv4 address");
	if (*slash && number_up_to(slash + 1, is_ipv6 ? 128 : 32) < 0)
		reject_flag(writer, flag,
		            is_ipv6 ? "a prefix length is a number from 0 to 128"
		                    : "a prefix length is a number from 0 to 32");
	return true;
}

static bool is_host_name(const char *name)
{
	if (strlen(name) > NAME_LIMIT)
		return false;
	for (;; name++) {
		size_t length = 0;

		while (isalnum((uint8_t)name[length]) || name[length] == '-' || name[length] == '_')
			length++;
		if (!length || length > LABEL_LIMIT || name[0] == '-' || name[length - 1] == '-')
			return false;
		if (!name[length] || strcmp(name + length, ".") == 0)
			return strspn(name, DIGITS) < length;
		name += length;
		if (*name != '.')
			return false;
	}
}

static bool names_unix_socket(const char *value)
{
	struct stat status;

	return value[0] == '/' || (value[0] == '@' && value[1]) || strncmp(value, "./", 2) == 0 ||
	       strncmp(value, "../", 3) == 0 ||
	       (strchr(value, '/') && stat(value, &status) == 0 && S_ISSOCK(status.st_mode));
}

static void write_unix_socket(struct writer *writer, const struct flag *flag)
{
	bool is_abstract = flag->value[0] == '@';
	const char *name = is_abstract ? flag->value : resolved_path(writer, absolute_path(writer, flag));
	struct stat status;

	if (!is_abstract && stat(name, &status) < 0)
		reject_flag(writer, flag, strerror(errno));
	if (!is_abstract && !S_ISSOCK(status.st_mode))
		reject_flag(writer, flag, "this is not a socket");
	fputs("connect(*, unix(", writer->out);
	print_quoted(writer->out, name, "");
	fputs(")):allow\n", writer->out);
	/* Many clients look before they connect. */
	if (!is_abstract)
		write_path_rule(writer, "@path-read", name, "allow");
}

static void write_destination(struct writer *writer, const struct flag *flag)
{
	if (strstr(flag->value, "://"))
		reject_flag(writer, flag, "give HOST or HOST:PORT, not a URL");

	struct endpoint endpoint = split_endpoint(writer, flag);
	const char *host = endpoint.host, *port = port_argument(writer, flag, endpoint.port);

	if (is_network(writer, flag, endpoint))
		fprintf(writer->out, "connect(*, inet(\"%s\"%s)):allow\n", host, port);
	else if (strcmp(host, "any") == 0)
		fprintf(writer->out, "connect(*, inet(\"*\"%s)):allow\ninclude <dns>\n", port);
	else if (is_host_name(strncmp(host, "*.", 2) == 0 ? host + 2 : host))
		fprintf(writer->out, "connect(*, host(\"%s\"%s)):allow\n", host, port);
	else
		reject_flag(writer, flag,
		            "expected a host name, *.DOMAIN, an address, a CIDR, a socket's path, or any");
}

static void write_listener(struct writer *writer, const struct flag *flag)
{
	struct endpoint endpoint = split_endpoint(writer, flag);
	const char *addresses = LOOPBACK;

	if (!endpoint.port && !endpoint.has_brackets)
		endpoint.port = endpoint.host;
	else if (endpoint.port && is_network(writer, flag, endpoint) && !strchr(endpoint.host, '/'))
		addresses = workspace_format(&writer->workspace, "\"%s\"", endpoint.host);
	else if (!endpoint.port || strcmp(endpoint.host, "localhost") != 0)
		reject_flag(writer, flag, "expected PORT or ADDRESS:PORT");
	fprintf(writer->out, "bind(*, inet(%s%s)):allow\n", addresses, port_argument(writer, flag, endpoint.port));
}

void write_network(struct writer *writer)
{
	bool uses_unix = false, connects = false, listens = false;

	FOR_EACH_FLAG (flag, writer, FLAG_NET) {
		bool is_unix = names_unix_socket(flag->value);

		write_heading(writer, "--net");
		(is_unix ? write_unix_socket : write_destination)(writer, flag);
		uses_unix |= is_unix;
		connects |= !is_unix;
	}
	FOR_EACH_FLAG (flag, writer, FLAG_LISTEN) {
		write_heading(writer, "--listen");
		write_listener(writer, flag);
		listens = true;
	}

	/* <standard> permits all of what follows. */
	if (!writer->flags->input->file || !(uses_unix || connects || listens))
		return;
	write_heading(writer, "What those need besides. A send that names a destination is also judged as a connect");
	if (uses_unix)
		fputs("socket(AF_UNIX):allow\n", writer->out);
	if (connects || listens)
		fputs("socket(any(AF_INET, AF_INET6), any(SOCK_STREAM, SOCK_DGRAM), any(0, IPPROTO_TCP, "
		      "IPPROTO_UDP)):allow\n",
		      writer->out);
	fputs("sendto, sendmsg, recvfrom, recvmsg, getsockname, getpeername, getsockopt, setsockopt, shutdown:allow\n",
	      writer->out);
	if (listens)
		fputs("listen, accept:allow\n", writer->out);
	if (connects)
		fputs("@path-read(\"/etc/resolv.conf\", \"/etc/hosts\", \"/etc/host.conf\", \"/etc/nsswitch.conf\", "
		      "\"/etc/gai.conf\"):allow\ninclude <tls>\n",
		      writer->out);
}
