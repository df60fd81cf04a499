/* Nothing here gains a permission: a call is either left unmade, or changed and then judged like any other. */
#include "policy/core/eval/refusal.h"
#include "policy/describe/call.h"
#include "sandboxd/addons/hosts/hosts.h"
#include "sandboxd/monitor/monitor.h"
#include "sandboxd/runtime/descriptors/socket_option.h"
#include "sandboxd/runtime/entry/dispatch.h"

#include <netinet/in.h>

bool is_datagram(const struct call *call)
{
	return socket_has_option((int)call->arguments[0], SO_TYPE, SOCK_DGRAM);
}

/* Whether the call's address was read. Fault injection would count a call that is judged twice. */
static bool may_foresee(const struct call *call, struct address *address)
{
	return !sandbox.policy->counter_count &&
	       read_inet_address(address, call->arguments[1], (uint32_t)call->arguments[2]);
}

__attribute__((noinline)) static struct verdict foresee(const struct call *call)
{
	struct request request;

	if (request_read(&request, call->monitor->task, call->id, call->arguments, NEED_ADDRESS))
		return (struct verdict){.action = ACTION_ALLOW};
	return call->monitor->judge(call, &request);
}

/* Gives the address a port that the policy permits for it, out of those that the policy's rules name. */
static bool find_port(const struct call *probe, struct address *address)
{
	for (uint32_t i = 1; i < sandbox.policy->sections[SECTION_TESTS].count; i++) {
		const struct test *test = image_test(sandbox.policy, i);

		if (test->kind != TEST_PORT || !test->low)
			continue;
		((struct sockaddr_in *)&address->bytes)->sin_port = __builtin_bswap16((uint16_t)test->low);
		if (action_permits(foresee(probe).action))
			return true;
	}
	return false;
}

/*
 * To sort a name's addresses, a C library connects a datagram socket to each, and sends nothing: glibc with port 0 if
 * no service was named, and musl with 65535. A permitted port tells it the same about the route.
 */
struct outcome connect_or_probe(struct call *call)
{
	struct call probe = *call;
	struct address address;
	uint8_t ip[16];

	if (!may_foresee(call, &address) || (address_port(&address) != 0 && address_port(&address) != UINT16_MAX) ||
	    !address_ip(&address, ip) || !host_table_has(host_table, NULL, ip) || !is_datagram(call) ||
	    foresee(call).action >= ACTION_RETURN)
		return dispatch_after(ADDON_hosts, call);
	probe.arguments[1] = (uintptr_t)&address.bytes;
	probe.arguments[2] = address.length;
	return find_port(&probe, &address) ? dispatch_after(ADDON_hosts, &probe) : returning(-ENETUNREACH);
}

static bool is_wildcard(const struct address *address)
{
	const struct sockaddr_in *four = (const struct sockaddr_in *)&address->bytes;
	const struct sockaddr_in6 *six = (const struct sockaddr_in6 *)&address->bytes;

	return four->sin_family == AF_INET ? !four->sin_addr.s_addr : IN6_IS_ADDR_UNSPECIFIED(&six->sin6_addr);
}

/*
 * musl binds its socket to any address and any port, and gives up if that fails. The kernel does the same at the first
 * send, so where no rule speaks of such a bind, it succeeds without being made.
 */
struct outcome bind_unless_needless(struct call *call)
{
	struct address address;

	if (!may_foresee(call, &address) || address_port(&address) || !is_wildcard(&address) || !is_datagram(call))
		return dispatch_after(ADDON_hosts, call);

	struct verdict verdict = foresee(call);

	return !verdict_is_unlisted(verdict) || action_permits(verdict.action) ? dispatch_after(ADDON_hosts, call)
	                                                                       : returning(0);
}
