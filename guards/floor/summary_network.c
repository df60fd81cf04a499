/* The summary's lines on sockets. They list what Landlock grants, or under the full floor what the policy permits. */
#include "guards/floor/delegation.h"
#include "guards/floor/summary_lines.h"

#include <arpa/inet.h>
#include <linux/capability.h>
#include <string.h>

#define ANY (-1)
#define MAPPED_BITS 96 /* that come before an IPv4 address in its IPv6 form */

static bool may_make_socket(struct floor *floor, int domain, int type, int protocol)
{
	struct value arguments[CALL_ARGUMENTS];

	plain_arguments(arguments, 0);
	value_fix(&arguments[0], UINT32_MAX, domain);
	if (type != ANY)
		value_fix(&arguments[1], UINT32_MAX & ~(SOCK_CLOEXEC | SOCK_NONBLOCK), type);
	if (protocol != ANY)
		value_fix(&arguments[2], UINT32_MAX, protocol);
	return floor->mode == FLOOR_OFF || floor_is_widened(floor, CALL_socket) ||
	       call_permitted(floor, CALL_socket, arguments, END_ALLOW, END_KILL) != END_KILL;
}

static bool may_make_ip_socket(struct floor *floor, int type, int protocol)
{
	return may_make_socket(floor, AF_INET, type, protocol) || may_make_socket(floor, AF_INET6, type, protocol);
}

static bool permits(const struct floor *floor, enum call_id call)
{
	return floor->mode == FLOOR_OFF || floor->calls[call].policy != END_KILL;
}

static bool may_send(const struct floor *floor)
{
	return permits(floor, CALL_sendto) || permits(floor, CALL_sendmsg) || permits(floor, CALL_sendmmsg);
}

static void say_raw_sockets(struct phrase *phrase, struct floor *floor)
{
	if (floor->policy->settings.capabilities & 1ULL << CAP_NET_RAW &&
	    (may_make_ip_socket(floor, SOCK_RAW, ANY) || may_make_socket(floor, AF_PACKET, ANY, ANY)))
		phrase_say(phrase, "with CAP_NET_RAW, any host by a raw socket");
}

/* Gathers the ports that Landlock grants, and returns whether there is one. */
static bool gather_ports(struct phrase *phrase, const uint64_t *ports)
{
	for (unsigned port = 0, first = 0; port <= UINT16_MAX + 1; port++) {
		if (port <= UINT16_MAX && ports[port / 64] >> port % 64 & 1)
			continue;
		if (port == first + 1)
			phrase_item(phrase, "%u", first);
		else if (port > first)
			phrase_item(phrase, "%u..%u", first, port - 1);
		first = port + 1;
	}
	return phrase->count;
}

static void say_ports(struct phrase *phrase, const struct summary_source *source, const char *protocol, unsigned right,
                      bool binds)
{
	const char *where = binds ? "" : "any host on ";

	if (!(held_by_landlock(source).ports & right)) {
		phrase_say(phrase, "%sany %s port", where, protocol);
		return;
	}
	gather_ports(phrase, source->landlock->ports[!binds]);
	if (!binds && source->floor->policy->uses_resolver)
		phrase_item(phrase, "that of the sandbox's resolver");
	if (phrase->count) {
		phrase_say(phrase, "%s%s port ", where, protocol);
		phrase_list(phrase);
	}
}

static bool may_use_multipath(struct floor *floor)
{
	return !blocks_port_bypasses(floor) &&
	       (may_make_ip_socket(floor, SOCK_STREAM, IPPROTO_MPTCP) ||
	        may_make_ip_socket(floor, SOCK_STREAM, PROTOCOL_SMC) || may_make_socket(floor, AF_SMC, ANY, ANY));
}

static bool may_use_sctp(struct floor *floor)
{
	return may_make_ip_socket(floor, SOCK_STREAM, IPPROTO_SCTP) || may_make_ip_socket(floor, SOCK_SEQPACKET, ANY);
}

static void say_hosts(struct phrase *phrase, const struct summary_source *source)
{
	struct floor *floor = source->floor;
	bool has_tcp = may_make_ip_socket(floor, SOCK_STREAM, ANY), connects = permits(floor, CALL_connect);
	bool is_open = has_tcp && connects && !(held_by_landlock(source).ports & PORT_CONNECT);

	if (has_tcp && connects)
		say_ports(phrase, source, "TCP", PORT_CONNECT, false);
	if (connects && !is_open && may_use_multipath(floor))
		phrase_item(phrase, "Multipath TCP");
	if (has_tcp && !is_open && may_send(floor) && !blocks_port_bypasses(floor))
		phrase_item(phrase, "TCP Fast Open");
	if (!is_open && may_use_sctp(floor))
		phrase_item(phrase, "SCTP");
	if (!is_open && held_by_landlock(source).ports & PORT_CONNECT_UDP &&
	    may_make_ip_socket(floor, SOCK_DGRAM, IPPROTO_ICMP))
		phrase_item(phrase, "ICMP");
	if (phrase->count) {
		phrase_say(phrase, "any host and port by ");
		phrase_list(phrase);
	}
	/* The runtime's own sendmsg passes on any socket. */
	if (may_make_ip_socket(floor, SOCK_DGRAM, ANY))
		say_ports(phrase, source, "UDP", PORT_CONNECT_UDP, false);
}

static void say_unix_sockets(struct phrase *phrase, const struct summary_source *source)
{
	struct floor *floor = source->floor;
	bool connects = permits(floor, CALL_connect) && (may_make_socket(floor, AF_UNIX, SOCK_STREAM, ANY) ||
	                                                 may_make_socket(floor, AF_UNIX, SOCK_SEQPACKET, ANY));
	const char *kind = connects ? "unix socket" : "unix datagram socket";
	const struct landlock *landlock = source->landlock;
	struct restrictions held = held_by_landlock(source);

	if (!(held.files & FILE_RESOLVE_UNIX) || socket_directory_of(landlock, (struct bytes){"", 0})) {
		phrase_say(phrase, "any %s%s", kind, held.scopes & SCOPE_ABSTRACT_SOCKETS ? " with a path" : "");
		return;
	}
	for (size_t i = 0; i < landlock->socket_directory_count; i++)
		phrase_path(phrase, region_path(&landlock->socket_directories[i]), "/*");
	if (phrase->count) {
		phrase_say(phrase, "any %s in ", kind);
		phrase_list(phrase);
	}
	if (!(held.scopes & SCOPE_ABSTRACT_SOCKETS))
		phrase_say(phrase, "any abstract %s", kind);
}

static void say_other_families(struct phrase *phrase, struct floor *floor)
{
	for (int domain = 1; domain < AF_MAX; domain++)
		if (domain != AF_UNIX && domain != AF_INET && domain != AF_INET6 && domain != AF_PACKET &&
		    may_make_socket(floor, domain, ANY, ANY)) {
			phrase_say(phrase, "any address of the other kinds of socket that it may make");
			return;
		}
}

static void print_network(struct text *text, const struct test *test)
{
	char name[INET6_ADDRSTRLEN];
	bool is_v4 = test->operand >= MAPPED_BITS && IN6_IS_ADDR_V4MAPPED((const struct in6_addr *)test->network);

	inet_ntop(is_v4 ? AF_INET : AF_INET6, test->network + (is_v4 ? MAPPED_BITS / 8 : 0), name, sizeof name);
	text_string(text, name);
	if (test->operand < 128)
		text_format(text, "/%u", test->operand - (is_v4 ? MAPPED_BITS : 0));
}

/* What a clause says of an address, as far as that is one network, one range of ports or one unix socket. */
struct place_named {
	const struct test *network, *host, *ports, *path;
	bool is_intricate;
};

static void read_address(const struct policy_image *policy, uint32_t chain, struct place_named *named)
{
	for (; chain; chain = image_test(policy, chain)->next) {
		const struct test *test = image_test(policy, chain);

		if (test->kind == TEST_ALL)
			read_address(policy, test->operand, named);
		else if (test->kind == TEST_NETWORK)
			named->network = test;
		else if (test->kind == TEST_HOST)
			named->host = test;
		else if (test->kind == TEST_PORT)
			named->ports = test;
		else if (test->kind == TEST_PATTERN)
			named->path = test;
		else
			named->is_intricate |= test->kind != TEST_FAMILY;
	}
}

/* Whether the tests match only netlink addresses, and the one that disconnects a socket. */
static bool names_only_kernel(const struct policy_image *policy, uint32_t chain)
{
	for (; chain; chain = image_test(policy, chain)->next) {
		const struct test *test = image_test(policy, chain);

		if (test->kind == TEST_ALL || test->kind == TEST_ANY
		            ? !names_only_kernel(policy, test->operand)
		            : test->kind != TEST_FAMILY || (test->operand != AF_NETLINK && test->operand != AF_UNSPEC))
			return false;
	}
	return true;
}

static bool is_scoped_to_sandbox(const struct summary_source *source, const struct clause *clause)
{
	const struct policy_image *policy = source->floor->policy;

	return held_by_landlock(source).scopes & SCOPE_ABSTRACT_SOCKETS &&
	       strcmp(image_string(policy, image_rule(policy, clause->rule)->file), "<own-sockets>") == 0;
}

static void gather_address(struct phrase *phrase, const struct summary_source *source, const struct clause *clause)
{
	const struct policy_image *policy = source->floor->policy;
	struct place_named named = {.path = clause->key ? image_test(policy, clause->key) : NULL};
	char words[HOST_NAME_SIZE + 64];
	struct text text = TEXT_OVER(words);

	if (image_test(policy, clause->tests)->kind == TEST_NAME_SERVER) {
		phrase_item(phrase, "the sandbox's resolver");
		return;
	}
	if (!clause->key && names_only_kernel(policy, clause->tests)) {
		phrase_item(phrase, "netlink");
		return;
	}
	if (is_scoped_to_sandbox(source, clause)) {
		phrase_item(phrase, "its own abstract sockets");
		return;
	}
	read_address(policy, clause->tests, &named);
	if (named.path && !named.is_intricate) {
		phrase_pattern(phrase, policy, &named.path->pattern);
		return;
	}
	if (!named.ports || named.is_intricate) {
		phrase_rule(phrase, "what ", policy, clause->rule, " permits");
		return;
	}
	if (named.network)
		print_network(&text, named.network);
	else if (named.host)
		text_format(&text, "the addresses of %s", image_string(policy, named.host->operand));
	else
		text_string(&text, "any host");
	if (named.ports->span < UINT16_MAX)
		text_format(&text, " port %lu", named.ports->low);
	if (named.ports->span && named.ports->span < UINT16_MAX)
		text_format(&text, "..%lu", named.ports->low + named.ports->span);
	phrase_item(phrase, "%s", words);
}

/* Gathers the addresses that rules permit, and returns whether the operation is also permitted on all others. */
static bool gather_permitted(struct phrase *phrase, const struct summary_source *source, enum operation_id operation)
{
	const struct policy_image *policy = source->floor->policy;
	struct clause_walk walk = clause_walk_start(policy, operation, false);

	for (const struct clause *clause; (clause = clause_walk_next(policy, &walk));) {
		if (!clause_permits(policy, clause) && !clause->key && refuses_all(policy, clause))
			return false;
		if (clause_permits(policy, clause) && !(clause->needs & NEED_ADDRESS))
			return true;
		if (clause_permits(policy, clause))
			gather_address(phrase, source, clause);
	}
	return mode_permits(policy);
}

static void say_permitted(struct phrase *phrase, const struct summary_source *source, enum operation_id operation)
{
	struct floor *floor = source->floor;
	const struct policy_image *policy = floor->policy;
	struct clause_walk walk = clause_walk_start(policy, operation, true);
	bool is_anywhere = gather_permitted(phrase, source, operation);

	if (is_anywhere) {
		phrase_drop_list(phrase);
		phrase_say(phrase,
		           may_make_ip_socket(floor, ANY, ANY) ? "any address" : "any unix socket, but no host");
	} else if (phrase->count) {
		phrase_say(phrase, "%s", "");
		phrase_list(phrase);
	} else {
		return;
	}
	for (const struct clause *clause; (clause = clause_walk_next(policy, &walk));)
		if (!clause_permits(policy, clause) && mark_is_held(&source->marks[clause->rule]) &&
		    (clause->by_access ? is_anywhere && clause->access & socket_access(operation)
		                       : (clause->needs & NEED_ADDRESS) != 0))
			phrase_rule(phrase, "", policy, clause->rule, "");
	if (phrase->count) {
		phrase_add(phrase, ", except what is refused by ");
		phrase_list(phrase);
	}
}

void say_reaching(struct phrase *phrase, const struct summary_source *source)
{
	struct floor *floor = source->floor;

	if (floor->mode != FLOOR_FULL) {
		say_hosts(phrase, source);
		say_unix_sockets(phrase, source);
		say_other_families(phrase, floor);
	} else if (permits(floor, CALL_connect) || may_send(floor)) {
		say_permitted(phrase, source, OP_connect);
	}
	say_raw_sockets(phrase, floor);
	if (!phrase->has_begun)
		phrase_say(phrase, "no host and no unix socket");
}

void say_listening(struct phrase *phrase, const struct summary_source *source)
{
	struct floor *floor = source->floor;
	bool has_tcp = may_make_ip_socket(floor, SOCK_STREAM, ANY) && permits(floor, CALL_listen);
	bool binds = permits(floor, CALL_bind), holds_tcp = held_by_landlock(source).ports & PORT_BIND;

	if (floor->mode == FLOOR_FULL) {
		if (binds || permits(floor, CALL_listen))
			say_permitted(phrase, source, OP_bind);
		return;
	}
	if (has_tcp && binds)
		say_ports(phrase, source, "TCP", PORT_BIND, true);
	if (has_tcp && binds && holds_tcp && (may_use_multipath(floor) || may_use_sctp(floor)))
		phrase_say(phrase, "any port by Multipath TCP or SCTP");
	else if (has_tcp && (!binds || holds_tcp))
		phrase_say(phrase, "a TCP port of the kernel's choice");
	if (binds && may_make_ip_socket(floor, SOCK_DGRAM, ANY))
		say_ports(phrase, source, "UDP", PORT_BIND_UDP, true);
	if (binds && may_make_socket(floor, AF_UNIX, ANY, ANY))
		phrase_say(phrase, "unix sockets");
}
