/* TCP and UDP ports, and the scopes: abstract unix sockets and signals that leave the sandbox. */
#include "guards/floor/landlock_state.h"

#include <string.h>
#include <sys/socket.h>

#define PORT_COUNT (UINT16_MAX + 1)
/* Each port is a rule of its own, which takes the kernel about a microsecond. */
#define USUAL_PORTS_LIMIT 2048

/* What a test on an address can let pass. */
enum reach {
	REACH_ANY_PORT = 1,
	REACH_ABSTRACT = 2,
	REACH_ALL = 3,
};

static unsigned chain_reach(const struct policy_image *policy, uint32_t chain, uint64_t *ports);

/* Adds the ports that the test names. */
static unsigned test_reach(const struct policy_image *policy, const struct test *test, uint64_t *ports)
{
	unsigned reach = 0;

	switch (test->kind) {
	case TEST_ALL:
		return chain_reach(policy, test->operand, ports);
	case TEST_ANY:
		for (uint32_t one = test->operand; one; one = image_test(policy, one)->next)
			reach |= test_reach(policy, image_test(policy, one), ports);
		return reach;
	case TEST_PORT:
		if (test->span >= UINT16_MAX)
			return REACH_ANY_PORT;
		for (uint64_t port = test->low; port <= test->low + test->span && port < PORT_COUNT; port++)
			ports[port / 64] |= 1UL << port % 64;
		return 0;
	case TEST_NETWORK:
	case TEST_HOST:
		return REACH_ANY_PORT;
	case TEST_NAME_SERVER: /* the launcher grants the resolver's ports in its place */
		return 0;
	case TEST_FAMILY:
		if (test->operand == AF_UNIX)
			return REACH_ABSTRACT;
		return test->operand == AF_INET || test->operand == AF_INET6 ? REACH_ANY_PORT : 0;
	case TEST_PATTERN:
		return test->pattern.literal_length && *image_string(policy, test->pattern.literal) == '/'
		               ? 0
		               : REACH_ABSTRACT;
	case TEST_REGEX:
		return REACH_ABSTRACT;
	default:
		return REACH_ALL;
	}
}

static unsigned chain_reach(const struct policy_image *policy, uint32_t chain, uint64_t *ports)
{
	unsigned reach = REACH_ALL;

	for (; chain; chain = image_test(policy, chain)->next)
		reach &= test_reach(policy, image_test(policy, chain), ports);
	return reach;
}

bool clause_always_applies(const struct policy_image *policy, const struct clause *clause)
{
	return !clause->call && !image_rule(policy, clause->rule)->conditions;
}

bool refuses_all_but(const struct policy_image *policy, const struct clause *clause)
{
	const struct test *test = image_test(policy, clause->tests);

	return clause->tests && test->kind == TEST_NOT && !test->next && clause_always_applies(policy, clause);
}

bool refuses_all(const struct policy_image *policy, const struct clause *clause)
{
	return !clause->tests && !clause->by_access && clause_always_applies(policy, clause);
}

static unsigned operation_reach(const struct policy_image *policy, enum operation_id operation, uint64_t *ports)
{
	struct clause_walk walk = clause_walk_start(policy, operation, false);
	unsigned reach = 0, left = REACH_ALL;

	for (const struct clause *clause; (clause = clause_walk_next(policy, &walk));)
		if (clause_permits(policy, clause))
			reach |= chain_reach(policy, clause->tests, ports) & left;
		else if (refuses_all_but(policy, clause))
			left &= chain_reach(policy, image_test(policy, clause->tests)->operand, ports);
		else if (refuses_all(policy, clause))
			return reach;
	return mode_permits(policy) ? reach | left : reach;
}

bool blocks_port_bypasses(const struct floor *floor)
{
	uint64_t ports[PORT_COUNT / 64] = {0};

	FOR_EACH_LAYER (layer, floor->policy)
		if (floor->mode == FLOOR_STRICT && !(operation_reach(layer.policy, OP_bind, ports) &
		                                     operation_reach(layer.policy, OP_connect, ports) & REACH_ANY_PORT))
			return true;
	return false;
}

static unsigned port_count(const uint64_t *ports)
{
	unsigned count = 0;

	for (size_t word = 0; word < PORT_COUNT / 64; word++)
		count += ports[word] ? __builtin_popcountl(ports[word]) : 0;
	return count;
}

static bool has_few_ports(const struct landlock *landlock, const uint64_t *ports)
{
	return port_count(ports) <= USUAL_PORTS_LIMIT || landlock->floor->mode == FLOOR_STRICT;
}

static bool may_signal(const struct floor *floor)
{
	for (unsigned call = 1; call < CALL_COUNT; call++)
		if (floor->calls[call].policy != END_KILL &&
		    (call_spelling(call)->operation == OP_kill || call_spelling(call)->operation == OP_tgkill))
			return true;
	return false;
}

static bool includes(const struct policy_image *policy, const char *name)
{
	for (uint32_t rule = 1; rule < policy->sections[SECTION_RULES].count; rule++)
		if (strcmp(image_string(policy, image_rule(policy, rule)->file), name) == 0)
			return true;
	return false;
}

static bool may_make_udp6_socket(struct floor *floor)
{
	struct value arguments[CALL_ARGUMENTS];

	plain_arguments(arguments, 0);
	value_fix(&arguments[FIELD_socket_domain], UINT32_MAX, AF_INET6);
	value_fix(&arguments[FIELD_socket_type], UINT32_MAX & ~(SOCK_CLOEXEC | SOCK_NONBLOCK), SOCK_DGRAM);
	return call_permitted(floor, CALL_socket, arguments, END_ALLOW, END_KILL) != END_KILL;
}

/*
 * A UDP socket of IPv6 takes an IPv4 address as a destination, and glibc's getaddrinfo() relies on that to sort its
 * answers. Landlock gives EINVAL for it, whatever the port.
 */
static void restrict_udp_destinations(struct landlock *landlock)
{
	bool has_ports = port_count(landlock->ports[1]) || landlock->floor->policy->names_hosts;

	landlock->spares_udp_destinations = has_ports && may_make_udp6_socket(landlock->floor);
	if (!landlock->spares_udp_destinations)
		landlock->wanted.ports |= PORT_CONNECT_UDP;
}

void network_restricted(struct landlock *landlock)
{
	const struct floor *floor = landlock->floor;
	unsigned binds = operation_reach(floor->policy, OP_bind, landlock->ports[0]);
	unsigned connects = operation_reach(floor->policy, OP_connect, landlock->ports[1]);

	/* Where seccomp refuses the call, there is nothing to add. */
	if (floor->calls[CALL_bind].policy != END_KILL && !(binds & REACH_ANY_PORT) &&
	    has_few_ports(landlock, landlock->ports[0]))
		landlock->wanted.ports |= PORT_BIND | PORT_BIND_UDP;
	if (!(connects & REACH_ANY_PORT) && has_few_ports(landlock, landlock->ports[1])) {
		if (floor->calls[CALL_connect].policy != END_KILL)
			landlock->wanted.ports |= PORT_CONNECT;
		/* A datagram needs no connect, and seccomp cannot see sendmsg's destination. */
		restrict_udp_destinations(landlock);
	}
	/* These two also bound the runtime's own sendmsg and signals. */
	if (!(connects & REACH_ABSTRACT) || includes(floor->policy, "<own-sockets>"))
		landlock->wanted.scopes |= SCOPE_ABSTRACT_SOCKETS;
	if (!may_signal(floor) || includes(floor->policy, "<own-signals>"))
		landlock->wanted.scopes |= SCOPE_SIGNALS;
}

static void grant_ports(struct landlock *landlock, const uint64_t *ports, unsigned rights)
{
	rights &= landlock->held.ports;
	for (unsigned word = 0; rights && word < PORT_COUNT / 64; word++)
		for (uint64_t rest = ports[word]; rest; rest &= rest - 1)
			ruleset_add_port(landlock, rights, word * 64 + __builtin_ctzl(rest));
}

void landlock_grant_port(struct landlock *landlock, uint16_t port)
{
	unsigned rights = landlock->held.ports & (PORT_CONNECT | PORT_CONNECT_UDP);

	if (rights && landlock->ruleset >= 0)
		ruleset_add_port(landlock, rights, port);
}

void network_grant(struct landlock *landlock)
{
	grant_ports(landlock, landlock->ports[0], PORT_BIND | PORT_BIND_UDP);
	grant_ports(landlock, landlock->ports[1], PORT_CONNECT | PORT_CONNECT_UDP);
	/* A connect or a send binds an unbound socket. Landlock counts that as a bind, and the policy does not. */
	if (landlock->held.ports & PORT_BIND_UDP)
		ruleset_add_port(landlock, PORT_BIND_UDP, 0);
}
